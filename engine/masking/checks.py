"""Keeps a check from passing only because what it looks for was masked.

Where the check itself spells out a masked value, the value is put back. Each other placeholder is replaced by
*stand-ins*: made-up values of its kind, in several spellings, and with the check's own fragments in them. If
the outcomes differ, the verdict depends on what was hidden, and the subject is unmeasured.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from pydantic import JsonValue

from engine.evaluations.outcomes import MASKED, Label, Outcome, Scored, Unmeasured
from engine.masking.finders import SECRET_PREFIXES
from engine.masking.masker import PLACEHOLDER, Finding, Masker
from engine.text import canonical_json

_Values = TypeVar("_Values")
_Replacement = Callable[[re.Match[str]], str | int]
_SPELLINGS = {
    "email": ("{word}@{word}.com", "{word}.{a}@{b}.{word}.org", "{word}{c}@{word}.zz"),
    "card": ("4{a}{b}{c}{d}", "5{a} {b} {c} {d}", "4{a}-{b}-{c}-{d}"),
    "phone": ("+1{a}{a}{b}", "({a}) {a}-{b}", "{a}-{a}-{b}"),
    "iban": ("DE{a}{b}{c}{d}00000", "GB00 ZZZZ {b} {c} {d} 00", "FR{a}{b}{c}{d}0000000000"),
    "secret": ("sk-{word}{b}{c}{word}", "AKIA{a}0{b}{c}{d}", "ghp_{word}{b}{c}{word}"),
}
_DIGITS = re.compile(r"[+(]?[0-9][0-9 ().-]*|\+")
_FRAGMENTS = {
    "email": re.compile(r"[\w.+@-]*[@.][\w.+@-]*[\w@]|@"),
    "card": _DIGITS,
    "phone": _DIGITS,
    "iban": re.compile(r"(?:[A-Z]{2})?[0-9][0-9A-Z ]*"),
    "secret": re.compile(rf"(?:{'|'.join(SECRET_PREFIXES)}|sk_|xox|AKIA|ASIA|eyJ|-*BEGIN|PRIVATE KEY).*"),
}
"""The texts that look like a part of a value of each kind."""
_NAMED_KINDS = re.compile(r"\[(?:\((?:\?:)?)?(\w+(?:\|\w+)*)\)?:")
_ANY_DIGIT = re.compile(r"\\d|\[0-9\]")
_PATTERN_SYNTAX = re.compile(r"\\[A-Za-z]|(?<!\\)(?:\[[^\]]{0,100}\]|\{[0-9,]*\}|\(\?[a-z]*:?|[()^$*+?|.])")
_CEL_TEXT = r"""'((?:[^'\\]|\\.)*+)'|"((?:[^"\\]|\\.)*+)(?:")"""
_CEL_LITERAL = re.compile(rf"{_CEL_TEXT}|\b([0-9]{{1,19}})\b")
_CEL_MATCH = re.compile(rf"\bmatches\s*\(\s*(?:r?(?:{_CEL_TEXT}))?")
"""A pattern that is not written out is read as an empty one."""
_CEL_NEGATION = re.compile(r"!(?!=)|\bfalse\b|!= ?true\b|== ?0\b|\?")
_MAX_FRAGMENTS = 20
_DEPENDS_ON_HIDDEN_TEXT = Unmeasured((MASKED,))


def texts_in(value: JsonValue) -> list[str | int]:
    """The strings and whole numbers in a value, less any placeholders."""
    match value:
        case str():
            return [PLACEHOLDER.sub(" ", value)]
        case int() if not isinstance(value, bool):
            return [value]
        case list() | dict():
            return [
                text
                for each in (value.values() if isinstance(value, dict) else value)
                for text in texts_in(each)
            ]
    return []


def patterns_in(schema: JsonValue) -> list[str]:
    """The patterns of a JSON schema, at any depth."""
    if isinstance(schema, dict):
        own = schema.get("pattern")
        return ([own] if isinstance(own, str) else []) + patterns_in(list(schema.values()))
    return [each for part in schema for each in patterns_in(part)] if isinstance(schema, list) else []


class Sought(NamedTuple):
    """What a check looks for."""

    source: str
    """Its text. Where that names a kind, as `[card:` does, it sees that kind's placeholders as they are."""
    literals: Sequence[str | int]
    patterns: Sequence[str]
    forbids_a_pattern: bool
    """No stand-in can prove that a pattern is absent."""


def sought_by_expression(expression: str) -> Sought:
    literals = [
        int(number) if number else (single or double).replace("\\", "")
        for single, double, number in _CEL_LITERAL.findall(expression)
    ]
    patterns = [(single or double).replace("\\\\", "\\") for single, double in _CEL_MATCH.findall(expression)]
    return Sought(expression, literals, patterns, bool(patterns and _CEL_NEGATION.search(expression)))


def _hidden_kinds(values: object) -> set[str]:
    return {kind for kind, _ in PLACEHOLDER.findall(canonical_json(values))}


def score_masked(
    masker: Masker,
    values: _Values,
    score: Callable[[_Values], Outcome],
    sought: Sought,
) -> Outcome:
    if not _hidden_kinds(values):
        return score(values)
    named = {kind for kinds in _NAMED_KINDS.findall(sought.source) for kind in kinds.split("|")}
    known: dict[str, str | int] = {}
    fragments = []
    for literal in sought.literals:
        found: list[Finding] = []
        masker.reporting_to(found.append).text(str(literal))
        known |= {each.placeholder: literal if isinstance(literal, int) else each.written for each in found}
        if not found and isinstance(literal, str) and literal.strip():
            fragments.append(literal)

    def unless_named(by: _Replacement) -> _Values:
        shown: _Values = _replaced(values, lambda match: match[0] if match[1] in named else by(match))
        return shown

    values = unless_named(lambda match: known.get(match[0], match[0]))
    kinds = _hidden_kinds(values) - named
    if not kinds:
        return score(values)
    fitting = list(dict.fromkeys(f for f in fragments if any(_fits(masker, kind, f) for kind in kinds)))
    if len(fitting) > _MAX_FRAGMENTS:
        return _DEPENDS_ON_HIDDEN_TEXT
    first, *others = (score(unless_named(stand_in)) for stand_in in _stand_ins(masker, fitting))
    if any(each != first for each in others):
        return _DEPENDS_ON_HIDDEN_TEXT
    label = first.label if isinstance(first, Scored) else None
    if sought.forbids_a_pattern:
        # A pattern for placeholders alone forbids nothing that masking hides.
        unproven = label is Label.PASS and not all(map(_NAMED_KINDS.search, sought.patterns or [""]))
    else:
        unproven = label is Label.FAIL and any(_describes(each, kinds) for each in sought.patterns)
    return _DEPENDS_ON_HIDDEN_TEXT if unproven else first


def _describes(pattern: str, kinds: set[str]) -> bool:
    """Whether it asks for a certain form of a value, such as one domain, that the real one may have had."""
    outline = _PATTERN_SYNTAX.sub("", _ANY_DIGIT.sub("0", pattern)).replace("\\", "")
    return any(
        "@" in word
        if kind == "email"
        else len(word) > 2 and kind in _FRAGMENTS and _FRAGMENTS[kind].fullmatch(word)
        for word in outline.split()
        for kind in kinds
    )


def _fits(masker: Masker, kind: str, fragment: str) -> bool:
    if kind in _FRAGMENTS:
        return _FRAGMENTS[kind].fullmatch(fragment) is not None
    return any(map(str.isdigit, fragment)) or fragment in masker.rules.patterns.get(kind, "").replace(
        "\\", ""
    )


def _stand_ins(masker: Masker, fragments: Sequence[str]) -> Iterator[_Replacement]:
    """Each function gives equal placeholders equal stand-ins, and different ones different stand-ins."""

    def spelled(number: int, fragment: str = "") -> _Replacement:
        def stand_in(placeholder: re.Match[str]) -> str:
            kind, word = placeholder.groups()
            digits = str(int(word, 36) * (7 + 2 * number))[-15:]
            spelling = _SPELLINGS[kind][number] if kind in _SPELLINGS else "{word}"
            made_up = spelling.format(word=word, a=digits[:3], b=digits[3:7], c=digits[7:11], d=digits[11:])
            return fragment + made_up + fragment if fragment and _fits(masker, kind, fragment) else made_up

        return stand_in

    yield from map(spelled, range(3))
    yield from (spelled(0, fragment) for fragment in fragments)


def _replaced(value: Any, by: _Replacement) -> Any:
    match value:
        case str():
            whole = PLACEHOLDER.fullmatch(value)
            return by(whole) if whole else PLACEHOLDER.sub(lambda match: str(by(match)), value)
        case list():
            return [_replaced(each, by) for each in value]
        case dict():
            return {str(_replaced(key, by)): _replaced(each, by) for key, each in value.items()}
    return value
