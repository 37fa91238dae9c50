"""Detects a save that would undo a change which its author has not seen.

A *revision* names the state of something that can be replaced whole, such as the content policy. The API
gives it as an `ETag` and takes it back in `If-Match`. The console puts it in a hidden field of the form.
"""

from pydantic_core import to_jsonable_python

from engine.text import canonical_json, digest
from services.problems import Problem


def revision_of(state: object) -> str:
    return digest(canonical_json(to_jsonable_python(state)))[-16:]


def require_unchanged(seen: str | None, state: object, what: str) -> None:
    """Refuses a save unless `state` is still at the revision that was seen. None checks nothing.

    Call it in the transaction that saves, after taking the lock that orders such saves.
    """
    if seen is not None and seen != revision_of(state):
        detail = f"Someone changed {what} after you read it, so nothing was saved. Check it, and save again."
        raise Problem(412, "changed_meanwhile", detail)
