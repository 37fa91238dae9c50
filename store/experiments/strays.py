"""Queries for the runs that an experiment's target began on its own."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from engine.experiments.experiment import TARGET_KEY_PREFIX, Experiment
from engine.experiments.strays import Suspects
from engine.traces.runs import Run
from store.database import Connection, upsert
from store.experiments.trace_links import WAS_SAMPLED
from store.tables.experiment_links import stray_runs
from store.tables.experiments import answers, experiments
from store.tables.tenancy import api_keys
from store.tables.traces import IS_FRAGMENT, expected_runs, runs

_run, _experiment = runs.c, experiments.c
_IS_PRODUCTION = (~_run.experiment_run, ~_run.evaluation_call, _run.step_count > 0)
_MOST_SUSPECTS = 2000

IS_KNOWN = sa.exists().where(stray_runs.c.run == _run.id)
"""The run came with some experiment's key."""
EXPORT_DELAY = timedelta(minutes=1)


async def not_its_own(conn: Connection, project_id: str, key_id: str, run_ids: Collection[str]) -> set[str]:
    """The runs among these that are older than this key's experiment. Adding a span makes none a stray."""
    began = sa.select(_experiment.created_at).filter_by(project_id=project_id, target_key_id=key_id)
    query = sa.select(_run.run_id).where(_run.project_id == project_id, _run.run_id.in_(run_ids))
    return set(await conn.scalars(query.where(_run.received_at < began.scalar_subquery())))


async def note_sender(conn: Connection, project_id: str, key_id: str, run_ids: Collection[str]) -> None:
    """If this is an experiment's target key, records the runs among these that are not the experiment's."""
    owner = sa.select(_experiment.serial, _experiment.target_key_used)
    found = (await conn.execute(owner.filter_by(project_id=project_id, target_key_id=key_id))).first()
    if found is None:
        return
    if not found.target_key_used:
        await conn.execute(experiments.update().filter_by(serial=found.serial).values(target_key_used=True))
    query = sa.select(_run.id).where(_run.project_id == project_id, _run.run_id.in_(run_ids))
    keys = await conn.scalars(query.where(~_run.experiment_run).order_by(_run.id))
    if rows := [{"run": key, "experiment": found.serial} for key in keys]:
        await conn.execute(upsert(conn, stray_runs).on_conflict_do_nothing(), rows)


async def had_key(conn: Connection, experiment: Experiment) -> bool:
    named = sa.exists().where(
        api_keys.c.project_id == experiment.project_id,
        api_keys.c.name == TARGET_KEY_PREFIX + experiment.experiment_id,
    )
    return bool(await conn.scalar(sa.select(named)))


async def suspects(
    conn: Connection,
    experiment: Experiment,
    since: datetime,
    until: datetime,
    services: Collection[str | None],
) -> Suspects:
    """The runs that arrived in this time, and may hold steps which belong to an answer.

    A target that sends with the experiment's key is known by it. For any other, these are the fragments.
    """
    by_key = await _uses_its_key(conn, experiment)
    query = sa.select(_run.facts).where(*_IS_PRODUCTION, ~_run.provider_span_only)
    if by_key:
        # As a subquery on the id alone, so that the search starts from the strays and not from the project.
        query = query.where(_run.id.in_(sa.select(stray_runs.c.run).filter_by(experiment=experiment.serial)))
    else:
        of_service = sa.func.coalesce(_run.service, "").in_({name or "" for name in services})
        query = query.where(IS_FRAGMENT, _run.project_id == experiment.project_id, of_service, ~IS_KNOWN)
    query = query.where(_run.received_at.between(max(since, experiment.created_at), until))
    found = list(await conn.scalars(query.limit(_MOST_SUSPECTS + 1)))
    return Suspects(found, by_key, too_many=len(found) > _MOST_SUSPECTS)


async def sent_with_its_key(
    conn: Connection, experiment: Experiment, limit: int, provider_spans: bool
) -> dict[str, bool]:
    """The agent runs that the target sent under trace ids of its own, and whether a rule selected each."""
    query = _with_sampling().join(stray_runs, stray_runs.c.run == _run.id)
    query = query.where(stray_runs.c.experiment == experiment.serial)
    if not provider_spans:
        query = query.where(~_run.provider_span_only)
    return dict((await conn.execute(query.order_by(_run.id).limit(limit))).all())


async def fragments_beside(conn: Connection, experiment: Experiment, limit: int) -> dict[str, bool]:
    """The fragments that ran beside the first of its runs, and whether a rule selected each."""
    until, in_project = await _last_arrival(conn, experiment), _run.project_id == experiment.project_id
    any_came = sa.exists().where(
        IS_FRAGMENT, in_project, _run.received_at.between(experiment.created_at, until)
    )
    if await _uses_its_key(conn, experiment) or not await conn.scalar(sa.select(any_came)):
        return {}
    announced = sa.select(expected_runs.c.run_id).filter_by(
        project_id=experiment.project_id, experiment=experiment.serial
    )
    query = sa.select(_run.facts).where(in_project, _run.run_id.in_(announced), _run.derived_revision > 0)
    own: list[Run] = list(await conn.scalars(query.order_by(_run.id).limit(limit)))
    found = await suspects(conn, experiment, experiment.created_at, until, {run.service for run in own})
    beside = _with_sampling().where(in_project, _run.run_id.in_(found.beside(own)))
    return dict((await conn.execute(beside.order_by(_run.id))).all())


async def arrived_meanwhile(conn: Connection, experiment: Experiment, limit: int) -> dict[str, bool]:
    """The first production runs that arrived while the target answered, and whether a rule selected each."""
    query = _with_sampling().where(
        _run.project_id == experiment.project_id,
        _run.received_at.between(experiment.created_at, await _last_arrival(conn, experiment)),
        ~IS_KNOWN,
    )
    return dict((await conn.execute(query.order_by(_run.received_at).limit(limit))).all())


def _with_sampling() -> sa.Select[Any, Any]:
    return sa.select(_run.run_id, WAS_SAMPLED).where(*_IS_PRODUCTION)


async def _uses_its_key(conn: Connection, experiment: Experiment) -> bool:
    return bool(await conn.scalar(sa.select(_experiment.target_key_used).filter_by(serial=experiment.serial)))


async def _last_arrival(conn: Connection, experiment: Experiment) -> datetime:
    query = sa.select(sa.func.max(answers.c.answered_at)).filter_by(experiment=experiment.serial)
    return (await conn.scalar(query) or experiment.created_at) + EXPORT_DELAY
