"""The errors with which a use case rejects a request. `api/problems.py` turns them into responses."""

from collections.abc import Mapping, Sequence

from engine.access import Caller, Scope
from engine.text import storable
from engine.validation import Invalid

_MAX_ERRORS = 20


class Problem(Exception):
    """An error that the caller can act on. `detail` names the cause and the remedy, and never content."""

    def __init__(
        self, status: int, code: str, detail: str, headers: Mapping[str, str] | None = None, **members: object
    ) -> None:
        super().__init__(code)
        self.status, self.code, self.detail = status, code, storable(detail)
        self.headers, self.members = dict(headers or {}), members


def invalid(errors: Sequence[Invalid]) -> Problem:
    shown = errors[:_MAX_ERRORS]
    listed = [{"field": storable(error.field), "detail": storable(error.reason)} for error in shown]
    return Problem(400, "invalid_request", "\n".join(map(str, shown)), errors=listed)


def not_found(noun: str, name: str, hint: str = "") -> Problem:
    return Problem(
        404, f"{noun.replace(' ', '_')}_not_found", f"This project has no {noun} {name}. {hint}".strip()
    )


def require(caller: Caller, *scopes: Scope) -> Caller:
    for scope in scopes:
        if scope not in caller.scopes:
            remedy = (
                "Jurat's operator can give you another."
                if caller.is_person
                else "Make one that has it with `jurat keys create`."
            )
            raise Problem(
                403, "missing_scope", f"{caller.called} lacks the {scope} scope. {remedy}", scope=scope
            )
    return caller
