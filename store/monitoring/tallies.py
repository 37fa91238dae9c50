"""*Tallies* sum the ledger by minute and hour, so a summary's cost depends on its window, not its runs.

A periodic task adds new entries. Until then a summary adds them itself, in the same statement, so it is exact
either way. Any other summary, such as of one criterion or by facts of the runs, reads the rows of `values`.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from engine.evaluations.outcomes import Label
from engine.evaluations.subjects import SubjectKind
from engine.monitoring.summaries import COUNTS, FIRST_MONDAY, UNSCORED, Ranking, Tally
from engine.statistics.claims import Side
from engine.statistics.intervals import nearest_rank
from store.database import Connection, Row, take_lock, upsert
from store.monitoring import values
from store.monitoring.values import SERIES, TallyFilter
from store.tables.ledger import COUNTED, UNTALLIED, ledger, tallies

LOCK = "ledger"
"""The name of the lock to hold while updating many entries at once."""
FOLD_PAGE = 2000

_HOUR = 60
_col = ledger.c
_SUMMED = (*COUNTS, "total", "total_of_squares")
_MEASURES = (*_SUMMED, "smallest", "largest")
_ONCE = sa.literal_column("1", sa.Integer)
_CHANGE = sa.case((COUNTED, 1), else_=-1)
"""What an untallied entry does to its tally."""


class Series(NamedTuple):
    evaluator_id: str
    version: int
    subject_kind: SubjectKind


async def totals(conn: Connection, project_id: str, filters: TallyFilter) -> dict[Series, Tally]:
    rows = _rows(project_id, filters, _HOUR).c
    found = await conn.execute(sa.select(*rows[SERIES], *_sums(rows)).group_by(*rows[SERIES]))
    return {Series(*row[:3]): tally for row in found if (tally := Tally(*row[3:])).subjects}


async def by_period(
    conn: Connection, project_id: str, filters: TallyFilter, minutes: int
) -> dict[Series, dict[int, Tally]]:
    """Returns each series' totals by period, keyed by the period's first minute."""
    rows = _rows(project_id, filters, 1 if minutes % _HOUR else _HOUR).c
    return await _group_by(conn, rows, _period(rows.minute, minutes))


async def by_slice(
    conn: Connection, project_id: str, filters: TallyFilter, name: str, limit: int
) -> dict[Series, dict[str | None, Tally]]:
    """Returns each series' totals by a run attribute: the `limit` largest groups, largest first."""
    return await _by_value(conn, values.selected(project_id, filters, name), limit)


async def by_part(
    conn: Connection, project_id: str, filters: TallyFilter, pass_threshold: float, limit: int
) -> dict[Series, dict[str, Tally]]:
    """Returns each series' totals by criterion, choice or word. Each counts the subjects that have it."""
    return await _by_value(conn, values.by_part(project_id, filters, pass_threshold), limit)


async def ranking(
    conn: Connection, project_id: str, filters: TallyFilter, percent: float, side: Side, limit: float
) -> Ranking:
    """Counts the scores that are within a limit, and finds the one at a percentile."""
    score = values.selected(project_id, filters).c.score
    inside = score >= limit if side == "floor" else score <= limit
    count, within = (
        await conn.execute(sa.select(sa.func.count(score), sa.func.count().filter(inside)))
    ).one()
    ranked = sa.select(score).where(score.is_not(None)).order_by(score)
    return Ranking(count, within, await conn.scalar(ranked.offset(nearest_rank(percent, count)).limit(1)))


async def has_untallied_of_run(conn: Connection, key: int) -> bool:
    return (
        await conn.scalar(sa.select(_col.id).where(COUNTED, _col.run == key, ~_col.tallied).limit(1))
        is not None
    )


async def has_untallied(conn: Connection) -> bool:
    return await conn.scalar(sa.select(_col.id).where(UNTALLIED).limit(1)) is not None


async def fold(conn: Connection) -> Sequence[Row]:
    """Brings the tallies up to date with a page of entries, and returns what rules need of each."""
    await take_lock(conn, LOCK)
    for_rules = _col[
        "project_id", "evaluator_id", "subject_kind", "state", "origin", "run", "finished_at", "counted"
    ]
    page = sa.select(_col.id, *for_rules).where(UNTALLIED).limit(FOLD_PAGE).with_for_update(skip_locked=True)
    entries = (await conn.execute(page)).all()
    ids = [entry.id for entry in entries]
    for minutes in (1, _HOUR):
        rows = _entries(_col, _CHANGE).add_columns(_col.project_id).where(_col.id.in_(ids)).subquery().c
        key = (rows.project_id, _period(rows.minute, minutes), *rows[SERIES])
        # SQLite cannot parse ON CONFLICT after a SELECT with no WHERE.
        sums = sa.select(sa.literal(minutes), *key, *_sums(rows)).where(sa.true()).group_by(*key)
        insert = upsert(conn, tallies).from_select(
            ["minutes", "project_id", "minute", *SERIES, *_MEASURES], sums
        )
        merged = _merged(insert.excluded)
        await conn.execute(insert.on_conflict_do_update(index_elements=tallies.primary_key, set_=merged))
    await conn.execute(ledger.update().where(_col.id.in_(ids)).values(tallied=_col.counted))
    return entries


async def _by_value(conn: Connection, selected: sa.Subquery, limit: int) -> dict[Series, dict[Any, Tally]]:
    rows = _entries(selected.c, _ONCE).add_columns(selected.c.value).subquery().c
    return await _group_by(conn, rows, rows.value, limit)


async def _group_by(
    conn: Connection, rows: Any, key: sa.ColumnElement[Any], limit: int | None = None
) -> dict[Series, dict[Any, Tally]]:
    query = sa.select(*rows[SERIES], key, *_sums(rows)).group_by(*rows[SERIES], key)
    if limit:
        query = query.order_by(sa.func.count().desc(), key.nulls_last()).limit(limit)
    found: dict[Series, dict[Any, Tally]] = {}
    for row in await conn.execute(query):
        found.setdefault(Series(*row[:3]), {})[row[3]] = Tally(*row[4:])
    return found


def _rows(project_id: str, filters: TallyFilter, coarsest: int) -> sa.Subquery:
    """Rows with a series, a minute and every measure, which add up to the selection."""
    if filters.needs_rows:
        return _entries(values.selected(project_id, filters).c, _ONCE).subquery()
    kept = [
        sa.select(*tallies.c[(*SERIES, "minute", *_MEASURES)]).where(
            tallies.c.minutes == minutes, *values.within(tallies, project_id, filters, since, until)
        )
        for minutes, since, until in _split_window(*filters.minutes, coarsest)
    ]
    untallied = _entries(_col, _CHANGE).where(
        UNTALLIED, *values.within(ledger, project_id, filters, *filters.minutes)
    )
    return sa.union_all(*kept, untallied).subquery()


def _split_window(since: int, until: int, coarsest: int) -> Iterator[tuple[int, int, int]]:
    """The whole hours of a window, and the minutes at either end."""
    first, last = since + -since % coarsest, until - until % coarsest
    if first >= last:
        yield 1, since, until
    else:
        yield from ((1, since, first), (coarsest, first, last), (1, last, until))


def _entries(rows: Any, weight: sa.ColumnElement[int]) -> sa.Select[Any]:
    """Selects ledger entries, or rows like them, with the columns of tallies."""
    matches = {name: rows.state == name for name in ("scored", *UNSCORED)}
    matches |= {"passed": rows.label == Label.PASS.value, "not_passed": rows.label == Label.FAIL.value}
    matches["evidence_cut"] = rows.evidence_cut
    score = sa.func.coalesce(rows.score, 0.0)
    return sa.select(
        *rows[(*SERIES, "minute")],
        *(sa.case((matches[name], weight), else_=0).label(name) for name in COUNTS),
        (weight * score).label("total"),
        (weight * score * score).label("total_of_squares"),
        rows.score.label("smallest"),
        rows.score.label("largest"),
    )


def _sums(rows: Any) -> list[sa.ColumnElement[Any]]:
    """Returns the aggregate columns, in the order of `Tally`'s fields."""
    sums = [sa.func.sum(rows[name]) for name in _SUMMED]
    return [*sums, sa.func.min(rows.smallest), sa.func.max(rows.largest)]


def _merged(new: Any) -> dict[str, sa.ColumnElement[Any]]:
    old = tallies.c
    return {
        **{name: old[name] + new[name] for name in _SUMMED},
        "smallest": sa.case(
            (new.smallest < old.smallest, new.smallest), else_=sa.func.coalesce(old.smallest, new.smallest)
        ),
        "largest": sa.case(
            (new.largest > old.largest, new.largest), else_=sa.func.coalesce(old.largest, new.largest)
        ),
    }


def _period(minute: sa.ColumnElement[int], minutes: int) -> sa.ColumnElement[int]:
    # The numbers are written out, since PostgreSQL cannot tell that two parameters group alike.
    offset, length = (sa.literal_column(f"{number:d}", sa.Integer) for number in (FIRST_MONDAY, minutes))
    return minute - (minute - offset) % length
