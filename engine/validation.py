"""Base types for validating input, and errors that name the field in a plain sentence."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Annotated, Any, get_args

from pydantic import BaseModel, ConfigDict, Field, StrictFloat, WrapValidator

from engine.access import Name
from engine.money import COST_UNIT, parse_dollars

Threshold = Annotated[StrictFloat, Field(ge=0, le=1)]
OMIT_IF_EMPTY = Field(exclude_if=lambda value: not value)
"""Annotates a field that only some values have, so that the JSON and digests of the others do not change."""
OMIT_IF_NONE = Field(exclude_if=lambda value: value is None)
"""The same, for a field in which 0 or an empty value means something."""

NOT_IN_JSON = Field(exclude=True)
"""Annotates a field that is never stored, sent or digested."""
_NAME_PATTERN = get_args(Name)[1].pattern
_PLAIN_REASONS = {
    "missing": "This is required.",
    "extra_forbidden": "Unknown field. Remove it, or check its spelling.",
    "string_type": "This must be text.",
    "string_too_short": "This must have at least {min_length} characters.",
    "string_too_long": "This can have at most {max_length} characters.",
    "too_short": "This list must have at least {min_length} entries.",
    "too_long": "This list can have at most {max_length} entries, not {actual_length}.",
    "greater_than": "This must be greater than {gt}.",
    "greater_than_equal": "This must be at least {ge}.",
    "less_than": "This must be less than {lt}.",
    "less_than_equal": "This must be at most {le}.",
    **dict.fromkeys(("enum", "literal_error"), "This must be {expected}."),
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "This must be a whole number."),
    **dict.fromkeys(("float_type", "float_parsing"), "This must be a number."),
    "finite_number": "This must be a finite number.",
    "string_pattern_mismatch": "This must match the pattern {pattern}",
    **dict.fromkeys(("bool_type", "bool_parsing"), "This must be true or false."),
    **dict.fromkeys(("list_type", "tuple_type", "frozen_set_type"), "This must be a list."),
    **dict.fromkeys(
        ("model_type", "model_attributes_type", "dict_type"),
        "This must be an object of field names and values.",
    ),
    **dict.fromkeys(
        ("datetime_parsing", "datetime_from_date_parsing", "timezone_aware"),
        "This must be a time such as 2026-03-01T09:30:00Z.",
    ),
    **dict.fromkeys(
        ("date_parsing", "date_from_datetime_parsing", "date_from_datetime_inexact"),
        "This must be a day such as 2026-03-01.",
    ),
}
"""Replaces pydantic's wording, by the type of its error."""


class Strict(BaseModel):
    """A frozen model for input that people write. It rejects unknown fields, which are usually typos."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Invalid(ValueError):
    """An error in one field. Raised in a validator, `field` is relative to the model being checked."""

    def __init__(self, field: str, reason: str) -> None:
        super().__init__(f"{field}: {reason}")
        self.field = field
        self.reason = reason

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.field, self.reason)


class AllInvalid(ValueError):
    """Several field errors at once, so that a person can fix them together."""

    def __init__(self, errors: Sequence[Invalid]) -> None:
        super().__init__("\n".join(map(str, errors)))
        self.errors = errors

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.errors,)


class _FromDollars(float):
    """Nanos that were written as dollars, in a field whose unit depends on an evaluator."""


def _read_dollars(written: object, validate: Callable[[object], Any]) -> object:
    if not (isinstance(written, str) and written.startswith("$")):
        return validate(written)
    nanos = validate(parse_dollars(written))
    return _FromDollars(nanos) if isinstance(nanos, float) else nanos


OrDollars = WrapValidator(_read_dollars)
"""Annotates a field of nanos, so that it also takes a string such as "$0.25"."""


def check_dollars(field: str, limit: float | None, unit: str | None) -> None:
    """Refuses a limit that was written in dollars, unless `unit` is that of a cost."""
    if isinstance(limit, _FromDollars) and unit != COST_UNIT:
        raise Invalid(field, "Only a limit on a cost can be in dollars. Write a plain number.")


def field_errors(errors: Iterable[Mapping[str, Any]], under: Sequence[str] = ()) -> list[Invalid]:
    """Converts pydantic's `errors()`, dropping the input values that it attaches."""
    return [_restate(error, under) for error in errors if not _is_spurious_too_short(error)]


def _is_spurious_too_short(error: Mapping[str, Any]) -> bool:
    """Whether pydantic calls a tuple too short only because it rejected its members."""
    given = error.get("input")
    return (
        error["type"] == "too_short" and isinstance(given, list) and len(given) >= error["ctx"]["min_length"]
    )


def _restate(error: Mapping[str, Any], under: Sequence[str]) -> Invalid:
    location, reason = [*under, *error["loc"]], error["msg"].removeprefix("Value error, ")
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, Invalid):
        location, reason = [*location, cause.field], cause.reason
    elif error["type"] == "string_pattern_mismatch" and error["ctx"]["pattern"] == _NAME_PATTERN:
        reason = "A name has only letters, digits, _, . and -, and starts with a letter or a digit."
    elif error.get("ctx", {}).get("min_length") == 1:
        reason = "This cannot be empty."
    elif plain := _PLAIN_REASONS.get(error["type"]):
        # A limit of a float is written without its ".0".
        reason = plain.format_map(
            {name: str(value).removesuffix(".0") for name, value in error.get("ctx", {}).items()}
        )
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location if part != "")
    return Invalid(path.removeprefix("."), reason)
