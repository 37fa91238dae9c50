"""Finds the production runs and sessions that a filter or a failure selects, and draws failures at random."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from engine.evaluations.outcomes import Label
from engine.evaluations.subjects import SubjectKind
from engine.scores.conditions import ScoreSource
from store.database import Connection
from store.experiments import strays
from store.tables.evaluations import evaluations
from store.tables.traces import runs
from store.traces.runs import RunFilter, conditions

_col = evaluations.c


@dataclass(frozen=True)
class Drawn:
    kind: SubjectKind
    total: int
    erased: int
    """The failures that are not in `total`, since their content has been erased."""
    sample: list[tuple[str, str]]
    """Each one's evaluation id and subject, in random order."""


async def newest_runs(
    conn: Connection, project_id: str, filters: RunFilter, failed: ScoreSource | None, limit: int
) -> list[str]:
    """With `failed`, only the runs that the evaluator failed as a whole or in a step."""
    query = sa.select(runs.c.run_id).where(*_of_agents(project_id, filters))
    if failed:
        failures = _failures(project_id, failed, _col.run_id, SubjectKind.RUN, SubjectKind.STEP)
        query = query.where(runs.c.run_id.in_(failures))
    else:
        query = query.where(~runs.c.provider_span_only)
    return list(await conn.scalars(query.order_by(runs.c.id.desc()).limit(limit)))


async def newest_sessions(
    conn: Connection, project_id: str, filters: RunFilter, failed: ScoreSource, limit: int
) -> list[str]:
    """The keys of the sessions that the evaluator failed, of which some run passes the filter."""
    failures = _failures(project_id, failed, _col.subject_ref, SubjectKind.SESSION)
    query = sa.select(runs.c.session_key).where(
        *_of_agents(project_id, filters), runs.c.session_key.in_(failures)
    )
    newest_first = query.group_by(runs.c.session_key).order_by(sa.func.max(runs.c.id).desc())
    return list(await conn.scalars(newest_first.limit(limit)))


async def newest_version(conn: Connection, project_id: str, failed: ScoreSource) -> int | None:
    """The highest version of the evaluator that has failed something in production."""
    kinds = (SubjectKind.RUN, SubjectKind.STEP, SubjectKind.SESSION)
    found: int | None = await conn.scalar(_failures(project_id, failed, sa.func.max(_col.version), *kinds))
    return found


async def draw(
    conn: Connection, project_id: str, failed: ScoreSource, kind: SubjectKind, filters: RunFilter, limit: int
) -> Drawn:
    """Draws failures of one kind of subject. A session passes the filter if one of its runs does."""
    own, its = (
        (_col.subject_ref, runs.c.session_key)
        if kind is SubjectKind.SESSION
        else (_col.run_id, runs.c.run_id)
    )
    matching = _failures(project_id, failed, _col.evaluation_id, kind).where(
        own.in_(sa.select(its).where(*_of_agents(project_id, filters)))
    )
    is_erased = sa.exists().where(runs.c.project_id == project_id, its == own, runs.c.content_erased)
    counts = matching.with_only_columns(sa.func.count(), sa.func.count().filter(is_erased))
    total, erased = (await conn.execute(counts)).one()
    shuffled = matching.add_columns(_col.subject_ref).where(~is_erased).order_by(sa.func.random())
    sample = [(id_, ref) for id_, ref in await conn.execute(shuffled.limit(limit))]
    return Drawn(kind, total - erased, erased, sample)


def _of_agents(project_id: str, filters: RunFilter) -> list[sa.ColumnElement[bool]]:
    own = [runs.c.project_id == project_id, runs.c.step_count > 0]
    return [*own, ~runs.c.experiment_run, ~runs.c.evaluation_call, ~strays.IS_KNOWN, *conditions(filters)]


def _failures(
    project_id: str, source: ScoreSource, column: sa.ColumnElement[Any], *kinds: SubjectKind
) -> sa.Select[Any]:
    """Selects from the failures that no later result has replaced, by the rule of `result:NAME=fail`."""
    later = evaluations.alias().c
    replaced = sa.exists().where(
        *(
            later[name] == _col[name]
            for name in ("project_id", "subject_ref", "evaluator_id", "subject_kind")
        ),
        later.label.is_not(None),
        ~later.narrowed,
        sa.tuple_(later.version, later.generation) > sa.tuple_(_col.version, _col.generation),
        sa.true() if source.version is None else later.version == source.version,
    )
    return sa.select(column).where(
        _col.project_id == project_id,
        _col.evaluator_id == source.name,
        sa.true() if source.version is None else _col.version == source.version,
        _col.subject_kind.in_(kinds),
        _col.label == Label.FAIL.value,
        ~_col.narrowed,
        ~replaced.correlate(evaluations),
    )
