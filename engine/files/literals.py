"""Parses a list or dict as Python or NumPy prints it, which is how pandas writes one into a CSV cell.

`ast.literal_eval` will not do: NumPy puts no commas in `['a' 'b']`, which Python reads as `['ab']`.
"""

import ast
import json
import re

from pydantic import JsonValue

from engine.text import MAX_DEPTH

_ESCAPE = r"""\\[\\'"abfnrtvxuU]"""
_STRING = re.compile(rf"""u?'(?:[^'\\\n]++|{_ESCAPE})*+'|u?"(?:[^"\\\n]++|{_ESCAPE})*+\"""")
# A quote that starts no string takes the rest of the text, so that no later quote scans it again.
_TOKEN = re.compile(rf"""\s*+({_STRING.pattern}|['"].*|[\w.+-]++[(=]?|\S)""", re.DOTALL)
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(\.[0-9]*)?(e[+-]?[0-9]+)?")
_OPENS = re.compile(r"\s*(?:[\[({]|array\()")
_CLOSERS = {"[": "]", "(": ")", "{": "}"}
_WORDS: dict[str, JsonValue] = {
    **dict.fromkeys(("True", "np.True_"), True),
    **dict.fromkeys(("False", "np.False_"), False),
    **dict.fromkeys(("None", "nan", "np.nan"), None),
}


def collection_in(text: str) -> list[JsonValue] | dict[str, JsonValue] | None:
    """Returns the list or dict that the whole text spells, in JSON or in Python. Otherwise returns None."""
    if not _OPENS.match(text):
        return None
    value: JsonValue
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        tokens = _TOKEN.findall(text.rstrip())[::-1]
        try:
            value = _value(tokens, 0)
        except (ValueError, SyntaxError, IndexError):
            return None
        if tokens:
            return None
    return value if isinstance(value, list | dict) else None


def _value(tokens: list[str], depth: int) -> JsonValue:
    """Takes one value off the end of `tokens`."""
    token = tokens.pop()
    if depth > MAX_DEPTH:
        raise ValueError("nested too deeply")
    if token in _WORDS:
        return _WORDS[token]
    if _STRING.fullmatch(token):
        return str(ast.literal_eval(token))
    if number := _NUMBER.fullmatch(token):
        return float(token) if any(number.groups()) else int(token)
    if token not in _CLOSERS and not token.endswith("("):
        raise ValueError("not a value")
    # "(1)" is text in brackets. Python prints a tuple of one as "(1,)".
    if token == "(" and ")" in tokens[-2:]:
        raise ValueError("not a tuple")
    values, named = _members(tokens, _CLOSERS[token[-1]], depth + 1)
    if token in _CLOSERS:
        if named and (values or token != "{"):
            raise ValueError("not a list or dict")
        return named if named or (token == "{" and not values) else values
    # A wrapper such as np.str_('a') or array([...], dtype=object), or an object such as ToolCall(name='a').
    if len(values) > 1:
        raise ValueError("not a wrapper")
    return values[0] if values else named


def _members(tokens: list[str], closer: str, depth: int) -> tuple[list[JsonValue], dict[str, JsonValue]]:
    values: list[JsonValue] = []
    named: dict[str, JsonValue] = {}
    while tokens[-1] != closer:
        if tokens[-1] == "dtype=":
            del tokens[-2:]
        elif tokens[-1].endswith("="):
            name = tokens.pop()[:-1]
            named[name] = _value(tokens, depth)
        else:
            value = _value(tokens, depth)
            if tokens[-1] == ":":
                tokens.pop()
                named[str(value)] = _value(tokens, depth)
            else:
                values.append(value)
        if tokens[-1] == ",":
            tokens.pop()
    tokens.pop()
    return values, named
