"""Listing runs in the order of one of their scores."""

from typing import Any, NamedTuple

import sqlalchemy as sa

from engine.scores.conditions import ScoreSource
from engine.scores.outside import ValueType
from store.database import Connection
from store.scores.conditions import current
from store.tables.evaluations import evaluations, result_parts
from store.tables.scores import outside_scores
from store.tables.traces import runs
from store.traces.runs import RunFilter, StoredRun, from_row, listed

Position = tuple[float, str, int]
"""A run's number, its word, and its key with the sign that puts the newest first among equals."""


class Ranked(NamedTuple):
    stored: StoredRun
    value: bool | float | str
    position: Position


async def by_score(
    conn: Connection,
    project_id: str,
    filters: RunFilter,
    source: ScoreSource,
    descending: bool,
    after: Position | None,
    limit: int,
) -> list[Ranked]:
    """Returns the runs that have the score. Words, and a classifier's choices, go by the alphabet."""
    scored = _with_score(sa.select(runs.c.id).where(*listed(project_id, filters)), source).subquery()
    own = scored.c
    order = (
        sa.func.coalesce(own.number, 0.0),
        sa.func.coalesce(own.word, ""),
        own.id if descending else -own.id,
    )
    query = sa.select(runs, own.number, own.word, own.value_type).join(scored, own.id == runs.c.id)
    if after is not None:
        last = sa.tuple_(
            *(sa.literal(value, column.type) for value, column in zip(after, order, strict=True))
        )
        query = query.where(sa.tuple_(*order) < last if descending else sa.tuple_(*order) > last)
    query = query.order_by(*(column.desc() if descending else column for column in order)).limit(limit)
    ranked = []
    for row in await conn.execute(query):
        value = bool(row.number) if row.value_type == ValueType.BOOLEAN else row.number
        position = (row.number or 0.0, row.word or "", row.id if descending else -row.id)
        ranked.append(Ranked(from_row(row), row.word or "" if value is None else value, position))
    return ranked


def _with_score(query: sa.Select[Any], source: ScoreSource) -> sa.Select[Any]:
    """Keeps the runs that have the score, and adds its `number`, `word` and `value_type`."""
    table = (outside_scores if source.is_outside else evaluations).alias()
    own, parts = table.c, result_parts.alias()
    query = query.join_from(runs, table, own.serial == current(source))
    if source.is_outside:
        return query.add_columns(own.number, own.word, own.value_type)
    none, of_result = sa.cast(sa.null(), sa.Text), parts.c.evaluation == own.serial
    if source.criterion is not None:
        query = query.join(parts, of_result & (parts.c.name == source.criterion))
        return query.add_columns(parts.c.score.label("number"), none.label("word"), none.label("value_type"))
    first_choice = sa.select(sa.func.min(parts.c.name)).where(of_result).correlate(table).scalar_subquery()
    word = sa.case((own.score.is_(None), first_choice))
    return query.add_columns(own.score.label("number"), word.label("word"), none.label("value_type"))
