"""The links from runs to the users that their spans name. A link holds a digest, and never the user's id.

Ingestion writes none. An erasure reads the runs that it has not read before, so it finds every user of a run,
whichever release stored it.

An erased run keeps its links only while a copy of its text may be left: in a dataset's item, or in another
run of its session. They then also record its sessions, since retention may delete the run itself.
"""

import asyncio
from collections.abc import Collection, Mapping
from datetime import datetime

import sqlalchemy as sa

from engine.traces import limits, users
from engine.traces.reader import RunReader
from store.bulk import among, each_of
from store.database import Connection, Database, Row, upsert
from store.tables.datasets import dataset_items, dataset_versions
from store.tables.erasures import run_users
from store.tables.traces import HOLDS_CONTENT, runs
from store.traces import spans

NONE = ""
"""In a link, it stands for no user or no session."""

_link, _run = run_users.c, runs.c
_PAGE = 200


async def link_page(
    db: Database, reader: RunReader, project_id: str, after: int, last: int | None, since: datetime | None
) -> int | None:
    """Links the next runs between two keys that are unread or have grown. Returns the last one's key."""
    query = sa.select(*_run["id", "run_id", "revision", "record_bytes", "content_erased"]).where(
        _run.project_id == project_id, _run.users_revision < _run.revision, _run.id > after, _run.id <= last
    )
    if since:
        query = query.where(_run.received_at >= since)
    async with db.read() as conn:
        rows = await conn.execute(query.order_by(_run.id).limit(_PAGE))
        page = next(spans.group_by_size(rows, limits.REQUEST_BYTES), [])
        records = await spans.get_records(conn, {row.id: row.run_id for row in page})
    if not page:
        return None
    named = await asyncio.to_thread(lambda: {key: reader.user_ids(each) for key, each in records.items()})
    async with db.write() as conn:
        locking = sa.select(_run.id, _run.content_erased).where(_run.id.in_(named)).order_by(_run.run_id)
        erased = dict((await conn.execute(locking.with_for_update(key_share=True))).all())
        # A run that was erased meanwhile has been dealt with.
        same = [row for row in page if erased.get(row.id) == row.content_erased]
        links = [
            (row.run_id, users.link_key(project_id, each), NONE) for row in same for each in named[row.id]
        ]
        await _add(conn, project_id, links)
        if same:
            marks = [{"key": row.id, "users_revision": row.revision} for row in same]
            await conn.execute(runs.update().where(_run.id == sa.bindparam("key")), marks)
    return int(page[-1].id)


async def with_copies(
    conn: Connection, project_id: str, sessions: Mapping[Row, set[str]]
) -> dict[Row, set[str]]:
    """Of runs that are to be erased together, those whose text may be left in an item or in another run.

    `sessions` has each run's sessions. The result has those of them in which a copy may be left.
    """
    run_ids, item = [run.run_id for run in sessions], dataset_items.c
    sources = sa.select(item.source_run_id).where(
        among(conn, item.source_run_id, run_ids), *_is_kept_by(project_id)
    )
    in_items = set(await conn.scalars(sources.distinct()))
    held = {key for run, keys in sessions.items() if run.run_id in in_items for key in keys}
    held |= await _holding_copies(conn, project_id, set().union(*sessions.values()), run_ids)
    return {run: keys & held for run, keys in sessions.items() if keys & held or run.run_id in in_items}


async def keep_for_copies(
    conn: Connection, project_id: str, locked: Mapping[Row, set[str]], user_ids: Mapping[Row, set[str]]
) -> None:
    """Links the runs from `with_copies` to the users that their spans name. Call `prune` once erased."""
    if not locked:
        return
    user_keys = {run.run_id: {users.link_key(project_id, each) for each in user_ids[run]} for run in locked}
    known = sa.select(_link.run_id, _link.user_key).filter_by(project_id=project_id)
    for run_id, user_key in await conn.execute(known.where(among(conn, _link.run_id, user_keys))):
        user_keys[run_id].add(user_key)
    links = [
        (run.run_id, user, session)
        for run, session_keys in locked.items()
        for user in user_keys[run.run_id] or [NONE]
        for session in session_keys or [NONE]
    ]
    await _add(conn, project_id, links)


async def prune(
    conn: Connection, project_id: str, run_ids: Collection[str], session_keys: Collection[str] = ()
) -> None:
    """Deletes the links of these runs, and of their sessions, that no longer lead to any content."""
    in_project = _link.project_id == project_id
    of_runs = sa.select(_link.session_key).where(in_project, among(conn, _link.run_id, run_ids))
    if not (keys := {*session_keys, *await conn.scalars(of_runs)}):
        return
    emptied = keys - {NONE} - await _holding_copies(conn, project_id, keys - {NONE})
    await conn.execute(run_users.delete().where(in_project, among(conn, _link.session_key, emptied)))
    with_content = sa.exists().where(
        _run.project_id == project_id, HOLDS_CONTENT, _run.run_id == _link.run_id
    )
    unused = (~_has_item(project_id), ~with_content.correlate(run_users))
    alone = (in_project, among(conn, _link.run_id, run_ids), _link.session_key == NONE)
    await conn.execute(run_users.delete().where(*alone, *unused))


def names_a_user(project_id: str, run_id: sa.ColumnElement[str]) -> sa.Exists:
    named = run_users.alias().c
    return sa.exists().where(named.project_id == project_id, named.run_id == run_id, named.user_key != NONE)


async def _holding_copies(
    conn: Connection, project_id: str, session_keys: Collection[str], besides: Collection[str] = ()
) -> set[str]:
    """The sessions that have a run with content, besides those named, or an erased run with an item."""
    key, is_another = each_of(conn, session_keys), _run.run_id.not_in(sa.select(each_of(conn, besides)))
    with_content = sa.exists().where(
        _run.project_id == project_id, _run.session_key == key, HOLDS_CONTENT, is_another
    )
    of_session = (_link.project_id == project_id, _link.session_key == key)
    with_item = sa.exists(sa.select(_link.run_id).where(*of_session, _has_item(project_id)))
    return set(await conn.scalars(sa.select(key).where(with_content | with_item)))


def _has_item(project_id: str) -> sa.Exists:
    found = sa.exists().where(dataset_items.c.source_run_id == _link.run_id, *_is_kept_by(project_id))
    return found.correlate(run_users)


def _is_kept_by(project_id: str) -> list[sa.ColumnElement[bool]]:
    item = dataset_items.c
    owner = sa.select(dataset_versions.c.project_id).where(dataset_versions.c.key == item.dataset)
    return [~item.erased, owner.scalar_subquery() == project_id]


async def _add(conn: Connection, project_id: str, links: Collection[tuple[str, str, str]]) -> None:
    if rows := [dict(zip(_link.keys(), (project_id, *link), strict=True)) for link in sorted(links)]:
        await conn.execute(upsert(conn, run_users).on_conflict_do_nothing(), rows)
