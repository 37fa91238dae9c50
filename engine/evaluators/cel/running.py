"""Evaluates an expression. CEL's errors may quote content, so each is replaced by words that do not."""

import re
from collections.abc import Mapping
from functools import cache, lru_cache

from cel_expr_python import cel
from pydantic import JsonValue

from engine.evaluations.outcomes import NOT_COMPUTED, ErrorType, Failed, Halt, Unmeasured
from engine.evaluators import variables
from engine.evaluators.cel import functions

_ABSENT = re.compile(r'(?:Key not found in map : |No value with name )"(.*)"', re.DOTALL)
_MISMATCH = re.compile(r"No matching overloads found : [_!@]?([-+*/%<>=]{1,2}|[A-Za-z]+)_?\(([a-z0-9_, ]+)\)")
_CAUSES = {
    "Index error": "A list has no entry at the index that it reads.",
    "divide by zero": "It divides by zero.",
    "regular expression": "A pattern is not valid RE2.",
    "cannot convert": "A value cannot be converted to the type that it asks for.",
    **{error: error for error in functions.ERRORS},
}
_WRONG_TYPE = (
    "A value does not have the type that the expression expects, such as text in place of an object."
)


@cache
def _environment(names: tuple[str, ...]) -> cel.Env:
    """Every variable is a plain value here, so that reading an absent field is an error, not a default."""
    return functions.environment(dict.fromkeys(names, cel.Type.DYN))


@lru_cache(maxsize=256)
def compiled(expression: str, names: tuple[str, ...] = variables.NAMES) -> cel.Expression:
    return _environment(names).compile(expression)


def evaluate(
    expression: str, values: Mapping[str, JsonValue], names: tuple[str, ...] = variables.NAMES
) -> object:
    """Returns the expression's value. Raises Halt if it has none for these values, or loops too long."""
    try:
        result = compiled(expression, names).eval(data=values)
    except RuntimeError as error:
        if "Iteration budget exceeded" in str(error):
            raise Halt(Failed(ErrorType.CHECK_LIMIT)) from None
        raise Halt(_unmeasured(expression, str(error))) from None
    if result.type() == cel.Type.ERROR:
        raise Halt(_unmeasured(expression, str(result.plain_value())))
    return result.plain_value()


def _unmeasured(expression: str, error: str) -> Unmeasured:
    if absent := _ABSENT.search(error):
        # A key that the expression does not spell was computed, and may be content.
        spelt = re.search(rf"(?<!\w){re.escape(absent[1])}(?!\w)", expression)
        return Unmeasured((absent[1] if spelt and absent[1] else "a key that the expression reads",))
    if mismatch := _MISMATCH.search(error):
        operator, types = mismatch[1], mismatch[2].replace(", ", " and ")
        hint = (
            " Write 1000.0 for 1000, and convert other whole numbers with double()."
            if "int64" in types and "double" in types
            else ""
        )
        return Unmeasured((NOT_COMPUTED, f"It applies {operator} to {types}.{hint}"))
    return Unmeasured(
        (NOT_COMPUTED, next((said for sign, said in _CAUSES.items() if sign in error), _WRONG_TYPE))
    )
