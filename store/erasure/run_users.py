"""The links from runs to the users that their spans name. A link holds a digest, and never the user's id.

Ingestion writes none. An erasure reads the runs that it has not read before, so it finds every user of a run,
whichever release stored it.

An erased run keeps its links only while a copy of its text may be left: in a dataset's item, or in another
run of its session. They then also record its sessions, since retention may delete the run itself.
"""

import asyncio
from collections.abc import Collection, Sequence
from datetime import datetime

import sqlalchemy as sa

from engine.traces import limits, users
from engine.traces.reader import RunReader
from store.database import Connection, Database, upsert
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


async def keep_for_copies(
    conn: Connection, reader: RunReader, project_id: str, run_id: str, session_keys: Sequence[str]
) -> None:
    """Links a locked run whose spans are about to lose its users' ids. Call `prune` once they have."""
    if not session_keys and not await conn.scalar(sa.select(_has_item(project_id, run_id))):
        return
    own = {"project_id": project_id, "run_id": run_id}
    key = (await conn.execute(sa.select(_run.id).filter_by(**own))).scalar_one()
    named = reader.user_ids((await spans.get_records(conn, {key: run_id}))[key])
    known = set(await conn.scalars(sa.select(_link.user_key).filter_by(**own)))
    user_keys = known | {users.link_key(project_id, each) for each in named}
    links = [(run_id, user, session) for user in user_keys or [NONE] for session in session_keys or [NONE]]
    await _add(conn, project_id, links)


async def prune(conn: Connection, project_id: str, run_ids: Collection[str]) -> None:
    """Deletes the links of these runs, and of their sessions, that no longer lead to any content."""
    in_project = _link.project_id == project_id
    of_runs = sa.select(_link.session_key).where(in_project, _link.run_id.in_(run_ids)).distinct()
    if not (session_keys := set(await conn.scalars(of_runs))):
        return
    with_content = sa.exists().where(_run.project_id == project_id, HOLDS_CONTENT)
    has_item = _has_item(project_id, _link.run_id)
    for key in sorted(session_keys - {NONE}):
        of_session = (in_project, _link.session_key == key)
        with_item = sa.exists(sa.select(_link.run_id).where(*of_session, has_item))
        if not await conn.scalar(sa.select(with_content.where(_run.session_key == key) | with_item)):
            await conn.execute(run_users.delete().where(*of_session))
    unused = (~has_item, ~with_content.where(_run.run_id == _link.run_id).correlate(run_users))
    alone = (in_project, _link.run_id.in_(run_ids), _link.session_key == NONE)
    await conn.execute(run_users.delete().where(*alone, *unused))


def names_a_user(project_id: str, run_id: sa.ColumnElement[str]) -> sa.Exists:
    named = run_users.alias().c
    return sa.exists().where(named.project_id == project_id, named.run_id == run_id, named.user_key != NONE)


def _has_item(project_id: str, run_id: str | sa.ColumnElement[str]) -> sa.Exists:
    item = dataset_items.c
    owner = sa.select(dataset_versions.c.project_id).where(dataset_versions.c.key == item.dataset)
    found = sa.exists().where(
        item.source_run_id == run_id, ~item.erased, owner.scalar_subquery() == project_id
    )
    return found.correlate(run_users)


async def _add(conn: Connection, project_id: str, links: Collection[tuple[str, str, str]]) -> None:
    if rows := [dict(zip(_link.keys(), (project_id, *link), strict=True)) for link in sorted(links)]:
        await conn.execute(upsert(conn, run_users).on_conflict_do_nothing(), rows)
