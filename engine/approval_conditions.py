"""A tool's `approve_if`: a CEL expression over a call's `arguments`. CEL is imported where it is used."""

from pydantic import JsonValue

from engine.evaluations.outcomes import Halt, Label, Scored, Unmeasured
from engine.evaluators.patterns import Schema
from engine.judge.tool_schemas import restore_names
from engine.masking import checks
from engine.masking.masker import NO_MASKING, Masker
from engine.text import require_storable
from engine.validation import Invalid

_NAMES = ("arguments",)


def require_valid(expression: str) -> None:
    from engine.evaluators.cel import checking

    try:
        gives = checking.check_over(expression, _NAMES)
    except Invalid as error:
        raise Invalid("approve_if", error.reason) from None
    if gives not in ("BOOL", "DYN"):
        raise Invalid("approve_if", f"It gives a value of the type {gives.lower()}. It must give a boolean.")


def is_met(
    expression: str, input_schema: dict[str, JsonValue], arguments: JsonValue, masker: Masker = NO_MASKING
) -> bool | str:
    """Returns the expression's answer, or why it has none. It may be slow, so run it in the check pool."""
    try:
        # CEL reads text only as far as a NUL, so it would judge less than the tool receives.
        require_storable(arguments, "")
    except ValueError:
        return "The arguments hold a NUL, a number that is not finite, or another value that is not checked."
    received = restore_names(input_schema, arguments) if isinstance(arguments, dict) else None
    # In CEL a list is simply unequal to any text, so `!=` alone would let a wrong type through.
    if received is None or Schema(input_schema).first_broken_rule(received) is not None:
        return "The arguments do not fit the tool's input schema."
    if (answer := _answer(expression, received)) is not True:
        return answer

    def outcome(shown: JsonValue) -> Scored:
        holds = _answer(expression, shown) is True
        return Scored(float(holds), Label.PASS if holds else Label.FAIL, "")

    # A placeholder differs from any value that the rule forbids, so it must hold for what was masked too.
    unmasked = checks.score_masked(masker, received, outcome, checks.sought_by_expression(expression))
    if isinstance(unmasked, Scored):
        return unmasked.label is Label.PASS
    return "It depends on a value that was masked."


def _answer(expression: str, arguments: JsonValue) -> bool | str:
    from engine.evaluators.cel import running

    try:
        value = running.evaluate(expression, {"arguments": arguments}, _NAMES)
    except Halt as halt:
        if not isinstance(halt.outcome, Unmeasured):
            return "It loops too long."
        name, *cause = halt.outcome.missing
        return cause[0] if cause else f"The arguments lack {name}."
    return value if isinstance(value, bool) else "It gives no boolean."
