"""Selecting and grouping runs by their scores, wherever a `where` or a `group_by` is taken.

    score:thumbs=false        the current outside score of the run, or else of its session
    score:rating<3
    result:intent=billing     an evaluator's label or choice, by the newest version that scored the run
    result:grounded@2<0.5     one version's score
    result:grounded/tone<0.5  one criterion's score

In a `where` map the operator of a comparison begins the value, as in `{"score:rating": "<3"}`.
"""

import json
import math
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from engine.evaluations.subjects import SubjectKind
from engine.evaluators.base import EvaluatorConfig
from engine.text import Text
from engine.validation import Invalid

OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}
_OUTSIDE, _RESULT = "score:", "result:"
_EVALUATOR = re.compile(r"([A-Za-z0-9][A-Za-z0-9_.-]*)(?:@([1-9][0-9]{0,8}))?(?:/(.+))?")
_PAIR = re.compile(r"([^=<>]*)=?(.*)", re.DOTALL)
_BOOLEANS = {"true": 1.0, "false": 0.0}

WhereValue = Annotated[
    Text,
    Field(max_length=1000),
    BeforeValidator(lambda value: json.dumps(value) if isinstance(value, bool | int | float) else value),
]
"""A value in a `where` map. A file may write `false` or `3` without quotes."""


@dataclass(frozen=True, slots=True)
class ScoreSource:
    """An outside score or an evaluator, by name."""

    is_outside: bool
    name: str
    version: int | None = None
    criterion: str | None = None


@dataclass(frozen=True, slots=True)
class Wanted:
    """What a score must be. With no `operator`, it must equal `text`, or `number` if the text is one."""

    text: str
    operator: str | None
    number: float | None


def is_score(name: str) -> bool:
    return name.startswith((_OUTSIDE, _RESULT))


def source_of(name: str, field: str = "where") -> ScoreSource:
    if name.endswith("!"):
        raise Invalid(field, "There is no `!=`. Name the value that you want, or compare with < or >.")
    if name.startswith(_OUTSIDE) and (own := name.removeprefix(_OUTSIDE).strip()):
        return ScoreSource(True, own)
    if name.startswith(_RESULT) and (found := _EVALUATOR.fullmatch(name.removeprefix(_RESULT))):
        return ScoreSource(False, found[1], int(found[2]) if found[2] else None, found[3])
    raise Invalid(
        field, f"{name!r} names no score. Write score:NAME, or result:EVALUATOR[@VERSION][/CRITERION]."
    )


def wanted_by(value: str, field: str = "where") -> Wanted:
    sign = next((sign for sign in OPERATORS if value.startswith(sign)), None)
    text = value.removeprefix(sign or "").strip()
    try:
        number = _BOOLEANS[text.lower()] if text.lower() in _BOOLEANS else float(text)
    except ValueError:
        number = math.nan
    if not text or (sign and not math.isfinite(number)):
        raise Invalid(field, f"{value!r} is no value of a score. Write one such as false, billing or <3.")
    return Wanted(text, sign, number if math.isfinite(number) else None)


def split_condition(text: str) -> tuple[str, str]:
    """Splits `score:rating<3` into the name and the value of a `where` map. The value may be empty."""
    found = _PAIR.fullmatch(text)
    assert found is not None
    return found[1].strip(), found[2]


def show_condition(name: str, value: str) -> str:
    return f"{name}{'' if is_score(name) and value.startswith(tuple(OPERATORS)) else '='}{value}"


def among(where: Mapping[str, str]) -> dict[str, str]:
    """The entries of a `where` map that are about scores."""
    return {name: value for name, value in where.items() if is_score(name)}


def require_any_version(where: Mapping[str, str]) -> None:
    """For a rule or a monitor, whose file must mean the same on a server with other version numbers."""
    for name in among(where):
        if (source := source_of(name)).version:
            reason = f"Write {_RESULT}{source.name} with no version. That reads the newest version's result."
            raise Invalid("where", reason)


def why_absent(source: ScoreSource, config: EvaluatorConfig) -> str | None:
    """Says why this config gives no run the score."""
    if not config.can_answer(SubjectKind.RUN):
        return f"{source.name} does not score whole runs, and only a run's own results select it."
    if source.criterion is not None and source.criterion not in config.criterion_names:
        known = ", ".join(config.criterion_names) or "none"
        return f"{source.name} has no criterion {source.criterion!r}. It has: {known}."
    return None


def why_impossible(source: ScoreSource, wanted: Wanted | None, config: EvaluatorConfig) -> str | None:
    """Says why no result of this config could match. `wanted` is None when runs are only grouped."""
    if absent := why_absent(source, config):
        return absent
    if wanted is None:
        has_groups = not (source.criterion or config.measures_in)
        return None if has_groups else "Runs are grouped by a label or a choice, and this is a number."
    if config.categories:
        is_choice = wanted.text in config.categories and not wanted.operator
        return None if is_choice else f"{source.name} gives one of: {', '.join(config.categories)}."
    if wanted.number is not None:
        return None
    if source.criterion or config.measures_in:
        return "It is a number. Compare it, as in <0.5."
    return (
        None
        if wanted.text in ("pass", "fail")
        else f"{source.name} gives pass or fail, and a score such as <0.5."
    )
