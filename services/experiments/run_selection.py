"""Choosing the runs and sessions to make items of, by a filter or by an evaluator's failures."""

from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from engine.access import Caller, Name
from engine.evaluators.versions import Exact, VersionRef
from engine.scores.conditions import ScoreSource
from engine.text import Text
from engine.validation import Invalid, Strict
from services.context import Context
from services.evaluators import evaluators
from services.paging import TimeParameter
from services.problems import not_found
from services.traces.runs import parse_where
from store.evaluators import evaluators as evaluator_rows
from store.experiments import failures
from store.traces.runs import RunFilter

MAX_RUNS = 1000
_ALL = 2**31 - 1


class FailedBy(Strict):
    evaluator_id: Name
    version: Exact | None = None
    """With none, each subject's result from the highest version that scored it counts."""


class RunSelection(Strict):
    """Production's runs, newest first. `where`, `since` and `until` are those of `GET /runs`."""

    failed: FailedBy | None = None
    where: tuple[Annotated[Text, Field(max_length=2000)], ...] = Field((), max_length=20)
    since: TimeParameter | None = None
    until: TimeParameter | None = None
    limit: int = Field(100, ge=1, le=MAX_RUNS)


@dataclass
class Selected:
    run_ids: list[str]
    session_keys: list[str] = field(default_factory=list)
    limited: bool = False
    failed_by: VersionRef | None = None


async def select(ctx: Context, caller: Caller, wanted: RunSelection) -> Selected:
    """Takes the newest, and returns them oldest first."""
    where = await parse_where(ctx, caller, wanted.where)
    filters = RunFilter(since=wanted.since, until=wanted.until, where=where)
    failed = await _source_of(ctx, caller, wanted.failed) if wanted.failed else None
    project, limit, keys, failed_by = caller.project_id, wanted.limit, list[str](), None
    async with ctx.db.read() as conn:
        run_ids = await failures.newest_runs(conn, project, filters, failed, limit + 1)
        if failed:
            keys = await failures.newest_sessions(conn, project, filters, failed, limit + 1)
            if version := await failures.newest_version(conn, project, failed):
                failed_by = VersionRef(evaluator_id=failed.name, version=version)
    room = max(0, limit - len(run_ids))
    return Selected(run_ids[:limit][::-1], keys[:room][::-1], len(run_ids) + len(keys) > limit, failed_by)


async def _source_of(ctx: Context, caller: Caller, failed: FailedBy) -> ScoreSource:
    """Refuses an evaluator that cannot fail anything, so that a mistake is not an empty selection."""
    name = failed.evaluator_id
    if failed.version:
        versions = [await evaluators.find_version(ctx, caller, name, failed.version)]
    else:
        async with ctx.db.read() as conn:
            versions = list(await evaluator_rows.versions_of(conn, caller.project_id, name, 0, _ALL))
    if not versions:
        raise not_found("evaluator", name, "`jurat evaluators list` shows them.")
    if all(each.config.categories or each.config.measures_in for each in versions):
        reason = f"{name} gives no pass or fail. Select by its value, with a `where` on result:{name}."
        raise Invalid("filter.failed", reason)
    return ScoreSource(False, name, versions[0].version if failed.version else None)
