"""The texts that a search looks in: a run's passages, and what a judge wrote about its result."""

import re
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from engine.evaluations.evaluation import Evaluation
from engine.evaluations.identity import UNLISTED
from engine.evaluations.outcomes import Scored
from engine.policy import ContentKind
from engine.traces import quotes
from engine.traces.content import Role, RunContent

_ESCAPE = re.compile(r"(\\\\)|\\[nrt]")
_DEEP_ESCAPE = re.compile(r"(?<!\\)\\++(?:[nrt]|u([0-9a-fA-F]{4}))")


class Place(StrEnum):
    MESSAGES = "messages"
    TOOLS = "tools"
    SYSTEM = "system"
    EXPLANATIONS = "explanations"


RUN_PLACES = frozenset((Place.MESSAGES, Place.TOOLS, Place.SYSTEM))

_PLACE_OF = {
    Role.SYSTEM: Place.SYSTEM,
    **dict.fromkeys((Role.TOOL_CALL, Role.TOOL_RESULT, Role.TOOL_ERROR, Role.RETRIEVED), Place.TOOLS),
}


class Section(NamedTuple):
    """Texts that a search either looks in or leaves out together."""

    place: Place
    kinds: frozenset[ContentKind]
    """The kinds whose `read` cells it takes to read them."""


@dataclass(frozen=True, slots=True)
class Text:
    section: Section
    text: str
    role: Role | None = None
    span_id: str | None = None


def of_run(content: RunContent) -> list[Text]:
    """Returns the run's own turn first, since that makes the best excerpt."""
    return [
        Text(Section(_PLACE_OF.get(p.role, Place.MESSAGES), frozenset(p.kinds)), piece, p.role, p.span_id)
        for p in sorted(content.transcript, key=lambda p: (p.role is Role.SYSTEM, p.earlier_turn))
        for reading in _readings(p.text)
        for piece in reading.split(quotes.MARK)
    ]


def of_evaluation(evaluation: Evaluation) -> list[Text]:
    """Returns a judge's or a function's explanation and reasons. Any other shows only arithmetic."""
    scored, seen = evaluation.outcome, evaluation.provenance and evaluation.provenance.policy
    if not (seen and isinstance(scored, Scored)) or evaluation.origin in UNLISTED:
        return []
    section = Section(Place.EXPLANATIONS, frozenset(seen.transferred))
    written = (scored.explanation, *(criterion.reason for criterion in scored.criteria))
    return [Text(section, text) for text in written if text]


def _readings(text: str) -> list[str]:
    """Escapes that remain may be JSON inside JSON or prose, or a Windows path. So both readings count."""
    plain = _without_escapes(text)
    deep = _DEEP_ESCAPE.sub(_character, plain) if "\\" in plain else plain
    return [plain] if deep == plain else [plain, deep]


def _character(escape: re.Match[str]) -> str:
    character = chr(int(escape[1], 16)) if escape[1] else " "
    return character if character.isprintable() else " "


def _without_escapes(text: str) -> str:
    """In JSON, the `n` of an escaped line break would otherwise join the next word."""
    is_json = text.lstrip().startswith(("{", "[", '"'))
    return _ESCAPE.sub(lambda escape: escape[1] or " ", text) if is_json else text
