"""Keeps a check from passing only because what it looks for was masked.

Where the check itself spells out a masked value, the value is put back. Each other placeholder is replaced by
*stand-ins*: made-up values of its kind, in several spellings, and with the check's own fragments in them. If
the outcomes differ, the verdict depends on what was hidden, and the subject is unmeasured.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from pydantic import JsonValue

from engine.evaluations.outcomes import MASKED, Label, Outcome, Scored, Unmeasured
from engine.masking.finders import BUILT_IN, SECRET_PREFIXES
from engine.masking.masker import PLACEHOLDER, Finding, Masker
from engine.text import canonical_json

_Values = TypeVar("_Values")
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


def _hidden_kinds(values: object) -> set[str]:
    return {kind for kind, _ in PLACEHOLDER.findall(canonical_json(values))}


def names_placeholders(masker: Masker, source: str) -> bool:
    """Whether a check was written for masked text, as `[card:` shows. It sees the text as it is."""
    kinds = "|".join((*BUILT_IN, *masker.rules.patterns))
    return re.search(rf"\[(?:\((?:\?:)?)?(?:{kinds})(?:\|\w+)*\)?:", source) is not None


def score_masked(
    masker: Masker,
    values: _Values,
    score: Callable[[_Values], Outcome],
    literals: Sequence[str | int],
    forbids_a_pattern: bool,
) -> Outcome:
    """`literals` are what the check looks for. No stand-in can prove that a pattern is absent."""
    if not _hidden_kinds(values):
        return score(values)
    known: dict[str, str | int] = {}
    fragments = []
    for literal in literals:
        found: list[Finding] = []
        masker.reporting_to(found.append).text(str(literal))
        known |= {each.placeholder: literal if isinstance(literal, int) else each.written for each in found}
        if not found and isinstance(literal, str) and literal.strip():
            fragments.append(literal)
    values = _replaced(values, lambda match: known.get(match[0], match[0]))
    kinds = _hidden_kinds(values)
    if not kinds:
        return score(values)
    fitting = list(dict.fromkeys(f for f in fragments if any(_fits(masker, kind, f) for kind in kinds)))
    if len(fitting) > _MAX_FRAGMENTS:
        return _DEPENDS_ON_HIDDEN_TEXT
    first, *others = (score(_replaced(values, stand_in)) for stand_in in _stand_ins(masker, fitting))
    passed = isinstance(first, Scored) and first.label is Label.PASS
    if any(each != first for each in others) or (passed and forbids_a_pattern):
        return _DEPENDS_ON_HIDDEN_TEXT
    return first


def _fits(masker: Masker, kind: str, fragment: str) -> bool:
    if kind in _FRAGMENTS:
        return _FRAGMENTS[kind].fullmatch(fragment) is not None
    return any(map(str.isdigit, fragment)) or fragment in masker.rules.patterns.get(kind, "").replace(
        "\\", ""
    )


def _stand_ins(masker: Masker, fragments: Sequence[str]) -> Iterator[Callable[[re.Match[str]], str]]:
    """Each function gives equal placeholders equal stand-ins, and different ones different stand-ins."""

    def spelled(number: int, fragment: str = "") -> Callable[[re.Match[str]], str]:
        def stand_in(placeholder: re.Match[str]) -> str:
            kind, word = placeholder.groups()
            digits = str(int(word, 36) * (7 + 2 * number))[-15:]
            spelling = _SPELLINGS[kind][number] if kind in _SPELLINGS else "{word}"
            made_up = spelling.format(word=word, a=digits[:3], b=digits[3:7], c=digits[7:11], d=digits[11:])
            return fragment + made_up + fragment if fragment and _fits(masker, kind, fragment) else made_up

        return stand_in

    yield from map(spelled, range(3))
    yield from (spelled(0, fragment) for fragment in fragments)


def _replaced(value: Any, by: Callable[[re.Match[str]], str | int]) -> Any:
    match value:
        case str():
            whole = PLACEHOLDER.fullmatch(value)
            return by(whole) if whole else PLACEHOLDER.sub(lambda match: str(by(match)), value)
        case list():
            return [_replaced(each, by) for each in value]
        case dict():
            return {str(_replaced(key, by)): _replaced(each, by) for key, each in value.items()}
    return value
