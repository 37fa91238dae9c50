"""Checking conditions on scores against a project's evaluators, so that a typo is not an empty list."""

from collections.abc import Callable, Mapping
from functools import partial

from engine.evaluators.base import EvaluatorConfig
from engine.scores import conditions
from engine.scores.conditions import ScoreSource, Wanted
from engine.validation import Invalid
from store.database import Connection
from store.evaluators import evaluators

_NEWEST_VERSIONS = 50
_ALL = 2**31 - 1


async def check_where(conn: Connection, project_id: str, where: Mapping[str, str]) -> None:
    for name, value in conditions.among(where).items():
        await check(conn, project_id, conditions.source_of(name), conditions.wanted_by(value), "where")


async def check(
    conn: Connection, project_id: str, source: ScoreSource, wanted: Wanted | None, field: str
) -> None:
    """Raises Invalid unless some version could give what is wanted. An outside score need not exist yet."""
    await _check(conn, project_id, source, field, partial(conditions.why_impossible, source, wanted))


async def check_sort(conn: Connection, project_id: str, source: ScoreSource) -> None:
    await _check(conn, project_id, source, "sort", partial(conditions.why_absent, source))


async def _check(
    conn: Connection,
    project_id: str,
    source: ScoreSource,
    field: str,
    why_not: Callable[[EvaluatorConfig], str | None],
) -> None:
    if source.is_outside:
        return
    versions = await evaluators.versions_of(conn, project_id, source.name, 0, _ALL)
    named = [each for each in versions if source.version in (None, each.version)][-_NEWEST_VERSIONS:]
    if not named:
        name = f"{source.name}@{source.version}" if source.version else source.name
        raise Invalid(field, f"This project has no evaluator {name}. `jurat evaluators list` shows them.")
    reasons = [why_not(each.config) for each in named]
    if all(reasons):
        raise Invalid(field, reasons[-1] or "")
