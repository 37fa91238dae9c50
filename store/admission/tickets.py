"""Queries for the queue's tickets. Giving out a slot takes `lock`: after an evaluation, before a budget."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from datetime import datetime

import sqlalchemy as sa

from engine.admission.shares import ACTIVE_FOR, STARTING_FOR, Lane, Party, TicketCount
from engine.admission.tickets import HAS_SLOT, SET_ASIDE, Rank, Stage, Ticket, admitted_stage
from engine.evaluators.versions import Version
from store.database import Connection, prepared, take_lock
from store.tables.admission import served_parties, tickets
from store.tables.evaluations import IS_UNFINISHED, evaluations
from store.tables.tenancy import projects

_col = tickets.c
_FIELDS = tuple(Ticket.__dataclass_fields__)
_THIS = _col.workflow_id == sa.bindparam("id")
_GET = sa.select(*_col[_FIELDS]).where(_THIS)
_UPDATE, _DELETE = tickets.update().where(_THIS), tickets.delete().where(_THIS)
_ADD = prepared(tickets, lambda insert: insert.on_conflict_do_nothing().returning(_col.workflow_id))
_GROUP = _col[(*Lane._fields, "stage")]
_COUNTS = sa.select(
    *_GROUP, sa.func.count(), sa.func.count().filter(_col.admitted_at > sa.bindparam("after"))
).group_by(*_GROUP)
_SERVED = served_parties.select().where(served_parties.c.served_at > sa.bindparam("after"))
_NOTE_SERVED = prepared(
    served_parties,
    lambda insert: insert.on_conflict_do_update(
        index_elements=list(served_parties.primary_key), set_={"served_at": insert.excluded.served_at}
    ),
)
_UNSTARTED = sa.select(_col.workflow_id).where(~_col.has_workflow)
_ITS_EXECUTION = sa.exists().where(
    evaluations.c.evaluation_id == _col.evaluation_id,
    evaluations.c.workflow_id == _col.workflow_id,
    IS_UNFINISHED,
)
_SET_ASIDE_PER_VERSION = 20


async def lock(conn: Connection) -> None:
    await take_lock(conn, "admission")


async def get(conn: Connection, workflow_id: str) -> Ticket | None:
    row = (await conn.execute(_GET, {"id": workflow_id})).first()
    return Ticket(*row) if row else None


async def add(conn: Connection, ticket: Ticket) -> bool:
    """Returns False if the execution has a ticket already."""
    return await conn.scalar(_ADD(conn), asdict(ticket)) is not None


async def update(conn: Connection, workflow_id: str, **values: object) -> None:
    await conn.execute(_UPDATE, {"id": workflow_id, **values})


async def promote(conn: Connection, workflow_id: str, rank: Rank) -> None:
    """Moves a ticket up to `rank`, unless it has a slot or is there already."""
    await conn.execute(
        _UPDATE.where(_col.rank > rank, _col.stage.not_in(HAS_SLOT)).values(rank=rank), {"id": workflow_id}
    )


async def delete(conn: Connection, workflow_id: str) -> None:
    await conn.execute(_DELETE, {"id": workflow_id})


async def counts(conn: Connection, at: datetime) -> list[TicketCount]:
    rows = await conn.execute(_COUNTS, {"after": at - STARTING_FOR})
    return [TicketCount(Lane(*row[:3]), row.stage, row[4], row[5]) for row in rows]


async def last_served(conn: Connection, at: datetime) -> dict[Party, datetime]:
    rows = await conn.execute(_SERVED, {"after": at - ACTIVE_FOR})
    return {Party(row.project_id, row.is_bulk): row.served_at for row in rows}


async def note_served(conn: Connection, served: Mapping[Party, datetime]) -> None:
    if rows := [{**party._asdict(), "served_at": at} for party, at in served.items()]:
        await conn.execute(_NOTE_SERVED(conn), rows)


async def admit_first(conn: Connection, lane: Lane, count: int, at: datetime) -> list[Ticket]:
    """Gives slots to the first of a lane's queue, and returns their tickets as they were."""
    query = sa.select(*_col[_FIELDS]).filter_by(**lane._asdict(), stage=Stage.QUEUED).order_by(_col.since)
    first = [Ticket(*row) for row in await conn.execute(query.limit(count).with_for_update(skip_locked=True))]
    admitted = tickets.update().where(_col.workflow_id.in_([ticket.workflow_id for ticket in first]))
    await conn.execute(admitted.values(stage=admitted_stage(lane.profile), admitted_at=at, has_workflow=True))
    return first


async def first_set_aside(conn: Connection) -> list[Ticket]:
    """Returns the first few that each version has set aside, in the order of their claims."""
    place = sa.func.row_number().over(
        partition_by=[_col.project_id, _col.evaluator_id, _col.version],
        order_by=[_col.is_bulk, _col.rank, _col.since],
    )
    every = sa.select(*_col[_FIELDS], place.label("place")).where(_col.stage.in_(SET_ASIDE)).subquery().c
    query = sa.select(*every[_FIELDS]).where(every.place <= _SET_ASIDE_PER_VERSION)
    return [
        Ticket(*row) for row in await conn.execute(query.order_by(every.is_bulk, every.rank, every.since))
    ]


async def requeue(conn: Connection, set_aside: Sequence[Ticket]) -> None:
    named = _col.workflow_id.in_([ticket.workflow_id for ticket in set_aside])
    await conn.execute(tickets.update().where(named, _col.stage.in_(SET_ASIDE)).values(stage=Stage.QUEUED))


async def bulk_stages(conn: Connection, version: Version) -> set[Stage]:
    """Returns the stages that a version's bulk evaluations are at."""
    own = {"project_id": version.project_id, "evaluator_id": version.evaluator_id, "version": version.version}
    return set(await conn.scalars(sa.select(_col.stage).distinct().filter_by(**own, is_bulk=True)))


async def wanting_money(conn: Connection, project_id: str) -> list[Ticket]:
    """Returns those in the project's organisation that have asked for money and have none yet.

    It leaves out the bulk work that is still set aside, which is ahead of nobody.
    """
    own = sa.select(projects.c.organisation_id).filter_by(project_id=project_id).scalar_subquery()
    siblings = sa.select(projects.c.project_id).where(projects.c.organisation_id == own)
    is_ahead = ~_col.is_bulk | _col.stage.not_in(SET_ASIDE)
    query = sa.select(*_col[_FIELDS]).where(_col.wanted_nanos > 0, is_ahead, _col.project_id.in_(siblings))
    return [Ticket(*row) for row in await conn.execute(query)]


async def unstarted(conn: Connection, among: Collection[str] | None = None) -> set[str]:
    """Returns the workflow ids of the queued evaluations that have no workflow yet."""
    return set(
        await conn.scalars(_UNSTARTED if among is None else _UNSTARTED.where(_col.workflow_id.in_(among)))
    )


async def abandoned(conn: Connection) -> list[str]:
    """Returns the workflow ids of those whose execution has ended, as under an earlier release's worker."""
    return list(await conn.scalars(sa.select(_col.workflow_id).where(~_ITS_EXECUTION)))


async def starting_since(conn: Connection, before: datetime) -> list[str]:
    """Returns the evaluation ids of those that were admitted before then, and have not been charged."""
    query = sa.select(_col.evaluation_id).where(_col.stage == Stage.STARTING, _col.admitted_at < before)
    return list(await conn.scalars(query))
