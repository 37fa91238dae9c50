"""Queries that find the runs of an erasure's user, and count the places that it cannot reach.

A session is *shared* if one of its runs names users, and this one is not among them. Its runs that name
nobody could be anyone's, so they are left and reported.
"""

from collections.abc import Collection
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from engine.evaluations.subjects import SubjectKind
from engine.receipts import Reach, Remainder, Remains, remainders
from engine.traces import users
from store.chunks import chunks
from store.database import Connection
from store.erasure.erasures import UserErasure
from store.erasure.run_users import NONE, names_a_user
from store.experiments.deletion import NO_EXPERIMENT
from store.tables.datasets import dataset_items, dataset_versions
from store.tables.erasures import erasure_runs, run_users
from store.tables.evaluations import evaluations
from store.tables.experiment_links import stray_runs
from store.tables.experiments import answers, experiments, turn_runs
from store.tables.tenancy import charges
from store.tables.traces import HOLDS_CONTENT, expected_runs, former_sessions, run_metadata, runs

_link, _run, _item = run_users.c, runs.c, dataset_items.c
_RECENT = timedelta(hours=1)


async def naming_the_user(conn: Connection, erasure: UserErasure) -> set[str]:
    """The runs that name the user, and that the erasure does not have yet."""
    query = sa.select(_link.run_id).where(*_its_links(erasure), _link.run_id.not_in(_targets(erasure)))
    return set(await conn.scalars(query.where(~_is_newer(erasure, _link.run_id))))


async def in_its_sessions(conn: Connection, erasure: UserErasure) -> set[str]:
    """The runs that name nobody, in the sessions that are not shared, and that it does not have yet."""
    others = _others_in_sessions(erasure)
    shared = sa.select(others.c.session_key).where(names_a_user(erasure.project_id, others.c.run_id))
    query = sa.select(others.c.run_id).where(others.c.session_key.not_in(shared.correlate(None)))
    return set(await conn.scalars(query))


async def of_other_users(conn: Connection, erasure: UserErasure, answering: Collection[str]) -> set[str]:
    """The runs among these that the erasure must leave, although an answer to its item names them."""
    query = _others_runs(erasure)
    return {
        run_id
        for some in chunks(answering)
        for run_id in await conn.scalars(query.where(_run.run_id.in_(some)))
    }


async def unlink(conn: Connection, erasure: UserErasure) -> None:
    done = _targets(erasure).filter_by(done=True)
    await conn.execute(run_users.delete().where(*_its_links(erasure), _link.run_id.in_(done)))


async def what_may_remain(conn: Connection, erasure: UserErasure) -> tuple[Remainder, ...]:
    project_id = erasure.project_id
    kept = sa.select(_run.run_id).where(_run.project_id == project_id, HOLDS_CONTENT)
    # A trace that arrived after its experiment was deleted has no item to be found by.
    orphans = sa.select(expected_runs.c.run_id).filter_by(project_id=project_id, experiment=NO_EXPERIMENT)
    anonymous = kept.where(
        ~_run.experiment_run | _run.run_id.in_(orphans),
        ~_run.evaluation_call,
        ~names_a_user(project_id, _run.run_id),
    )
    versions = dataset_items.join(dataset_versions)
    items = sa.select(dataset_versions.c.dataset_id, _item.item_id).select_from(versions).distinct()
    items = items.where(
        dataset_versions.c.project_id == project_id, ~_item.erased, ~dataset_versions.c.scratch
    )
    its_versions = sa.select(_item.dataset).where(_item.source_run_id.in_(_targets(erasure)))
    on_them = sa.select(experiments.c.serial).where(
        experiments.c.project_id == project_id, experiments.c.dataset.in_(its_versions)
    )
    strays = sa.select(stray_runs.c.run).where(stray_runs.c.experiment.in_(on_them))
    counted: dict[Remains, sa.Select[*tuple[Any, ...]]] = {
        Remains.UNFINISHED_RUNS: anonymous.where(
            ~_run.has_root, _run.received_at > erasure.requested_at - _RECENT, _run.id <= erasure.last_run
        ),
        Remains.RUNS_WITHOUT_USER: anonymous,
        Remains.ITEMS_WITHOUT_USER: items.where(
            _item.source_run_id.is_not(None), ~names_a_user(project_id, _item.source_run_id)
        ),
        Remains.IMPORTED_ITEMS: items.where(_item.source_run_id.is_(None)),
        Remains.STRAY_RUNS: kept.where(
            _run.id.in_(strays) | _run.run_id.in_(_unanswered(project_id, on_them))
        ),
        Remains.JUDGE_CALLS: kept.where(_run.evaluation_call),
        Remains.MODEL_PROVIDERS: _sent_to_models(erasure),
    }
    counts = {
        kind: await conn.scalar(sa.select(sa.func.count()).select_from(query.subquery())) or 0
        for kind, query in counted.items()
    }
    others = sa.select(_others_in_sessions(erasure).c.run_id)
    with_item = sa.select(_item.source_run_id).select_from(versions).where(~_item.erased)
    with_item = with_item.where(dataset_versions.c.project_id == project_id, _item.source_run_id.in_(others))
    shared = await conn.scalars(sa.union(kept.where(_run.run_id.in_(others)), with_item))
    named = {Remains.SHARED_SESSIONS: sorted(shared), Remains.ID_IN_FACTS: await _id_in_facts(conn, erasure)}
    named[Remains.OTHERS_RUNS] = sorted(await conn.scalars(_others_runs(erasure)))
    return remainders(counts, named)


def _unanswered(project_id: str, serials: sa.Select[Any]) -> sa.Select[Any]:
    """The runs that these experiments began, and that no answer names, as when a runner was killed."""
    begun = expected_runs.c
    return sa.select(begun.run_id).where(
        begun.project_id == project_id,
        begun.experiment.in_(serials),
        ~sa.exists().where(answers.c.run_id == begun.run_id),
        ~sa.exists().where(answers.c.late_run_id == begun.run_id),
        ~sa.exists().where(turn_runs.c.project_id == project_id, turn_runs.c.run_id == begun.run_id),
    )


def _others_runs(erasure: UserErasure) -> sa.Select[Any]:
    """Other users' runs that answers to its items name. Each came before its item, so was not given it."""
    answer, versions = answers.c, dataset_items.join(dataset_versions)
    answered = versions.join(experiments, experiments.c.dataset == _item.dataset).join(
        answers, (answer.experiment == experiments.c.serial) & (answer.item_id == _item.item_id)
    )
    query = sa.select(_run.run_id).select_from(answered.join(runs, _run.run_id == answer.run_id))
    return query.distinct().where(
        dataset_versions.c.project_id == erasure.project_id,
        _item.source_run_id.in_(_targets(erasure)),
        _run.project_id == erasure.project_id,
        _run.received_at < dataset_versions.c.created_at,
        ~_run.content_erased,
        ~_run.experiment_run,
        names_a_user(erasure.project_id, _run.run_id),
        _run.run_id.not_in(_targets(erasure)),
    )


async def _id_in_facts(conn: Connection, erasure: UserErasure) -> list[str]:
    query = sa.select(_run.run_id, _run.session_key, run_metadata.c.value).outerjoin(run_metadata)
    rows = await conn.execute(
        query.where(_run.project_id == erasure.project_id, _run.run_id.in_(_targets(erasure)))
    )
    return sorted(
        {
            run_id
            for run_id, *facts in rows
            if any(fact and users.link_key(erasure.project_id, fact) in erasure.user_keys for fact in facts)
        }
    )


def _sent_to_models(erasure: UserErasure) -> sa.Select[Any]:
    its = evaluations.c
    charged = sa.select(its.serial).where(
        its.project_id == erasure.project_id, sa.exists().where(charges.c.evaluation_id == its.evaluation_id)
    )
    of_sessions = charged.where(
        its.subject_kind == SubjectKind.SESSION, its.subject_ref.in_(_sessions(erasure))
    )
    return sa.select(sa.union(charged.where(its.run_id.in_(_targets(erasure))), of_sessions).subquery())


def _its_links(erasure: UserErasure) -> tuple[sa.ColumnElement[bool], ...]:
    return _link.project_id == erasure.project_id, _link.user_key.in_(erasure.user_keys)


def _targets(erasure: UserErasure) -> sa.Select[str]:
    return sa.select(erasure_runs.c.run_id).filter_by(erasure=erasure.serial)


def _is_newer(erasure: UserErasure, run_id: sa.ColumnElement[str]) -> sa.Exists:
    newer = runs.alias().c
    return sa.exists().where(
        newer.project_id == erasure.project_id, newer.run_id == run_id, newer.id > erasure.last_run
    )


def _memberships(project_id: str) -> list[sa.Select[Any, Any]]:
    """Each query gives runs' ids with a session that they are in, or were in."""
    in_project = _run.project_id == project_id
    return [
        sa.select(_run.run_id, _run.session_key).where(in_project, _run.session_key.is_not(None)),
        sa.select(_run.run_id, former_sessions.c.session_key)
        .join_from(runs, former_sessions)
        .where(in_project),
        sa.select(_link.run_id, _link.session_key).where(
            _link.project_id == project_id, _link.session_key != NONE
        ),
    ]


def _sessions(erasure: UserErasure) -> sa.Select[Any]:
    own = _targets(erasure).filter_by(reach=Reach.USER)
    found = (each.where(each.selected_columns.run_id.in_(own)) for each in _memberships(erasure.project_id))
    return sa.select(sa.union(*found).subquery().c.session_key)


def _others_in_sessions(erasure: UserErasure) -> sa.CTE:
    """The runs of the user's sessions that the erasure covers and does not have, with the sessions' keys."""
    keys = sa.select(_sessions(erasure).cte().c.session_key)
    found = (
        each.where(each.selected_columns.session_key.in_(keys)) for each in _memberships(erasure.project_id)
    )
    members = sa.union(*found).subquery().c
    query = sa.select(members.run_id, members.session_key).where(members.run_id.not_in(_targets(erasure)))
    return query.where(~_is_newer(erasure, members.run_id)).cte()
