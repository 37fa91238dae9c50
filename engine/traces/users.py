"""A user's id is personal data. A run's facts hold only a *pseudonym*, and the id itself is content."""

import re
from collections.abc import Iterable
from dataclasses import replace

from engine.masking.masker import MaskedValue
from engine.text import digest
from engine.traces.runs import Run
from engine.traces.values import label

USER_ID = "user_id"
"""The metadata name under which runs are filtered and grouped by it."""


_PSEUDONYM = re.compile("user-[0-9a-f]{16}")


def pseudonym(user_id: str) -> str:
    return f"user-{digest(f'user {label(user_id)}')[:16]}"


def stored_forms(name: str, value: str) -> tuple[str, ...]:
    """The stored values that a filter's value matches, masked or not. A user is also found by pseudonym."""
    forms = (str(value), value.original) if isinstance(value, MaskedValue) else (value,)
    return (*forms, *map(pseudonym, forms)) if name == USER_ID else forms


def link_key(project_id: str, user_id: str) -> str:
    """What ties a run to its user for an erasure. It differs in each project."""
    return _link_key(project_id, pseudonym(user_id))


def link_keys(project_id: str, given: Iterable[str]) -> tuple[str, ...]:
    """The keys to look up for users who are each given by their id or by their pseudonym."""
    forms = {form for each in given for form in stored_forms(USER_ID, each) if _PSEUDONYM.fullmatch(form)}
    return tuple(sorted(_link_key(project_id, form) for form in forms))


def _link_key(project_id: str, user_pseudonym: str) -> str:
    return digest(f"{project_id} {user_pseudonym}")[:32]


def without_user(run: Run) -> Run:
    """For an erased run. A `user_id` that the operator declared is ordinary metadata, and stays."""
    if not _PSEUDONYM.fullmatch(run.metadata.get(USER_ID, "")):
        return run
    return replace(run, metadata={name: value for name, value in run.metadata.items() if name != USER_ID})
