"""The SQL for conditions on a run's scores. Each expression refers to the `runs` of the query around it."""

from collections.abc import Collection, Mapping
from typing import Any

import sqlalchemy as sa

from engine.evaluations.outcomes import Label
from engine.evaluations.subjects import SubjectKind
from engine.scores import conditions
from engine.scores.conditions import OPERATORS, ScoreSource, Wanted
from engine.scores.outside import ValueType
from store.database import Connection
from store.tables.evaluations import evaluations, result_parts
from store.tables.scores import outside_scores
from store.tables.traces import runs


def current(source: ScoreSource) -> sa.ColumnElement[int]:
    """The serial of the run's current outside score or result. Null if it has none."""
    return _current_score(source.name) if source.is_outside else _current_result(source)


def matches(source: ScoreSource, wanted: Wanted) -> sa.ColumnElement[bool]:
    table = (outside_scores if source.is_outside else evaluations).alias()
    own, part = table.c, result_parts.alias().c
    held: sa.ColumnElement[bool]
    if source.is_outside:
        held = compare(own.number, wanted) | _equals(own.word, wanted)
    elif source.criterion is not None:
        of_part = (part.evaluation == own.serial, part.name == source.criterion, compare(part.score, wanted))
        held = sa.exists().where(*of_part).correlate(table)
    else:
        picked = sa.exists().where(part.evaluation == own.serial, _equals(part.name, wanted)).correlate(table)
        is_classified = own.label == Label.CLASSIFIED.value
        held = (
            compare(own.score, wanted)
            | (~is_classified & _equals(own.label, wanted))
            | (is_classified & picked)
        )
    return sa.exists().where(own.serial == current(source), held).correlate(runs)


def holds(name: str, value: str) -> sa.ColumnElement[bool]:
    return matches(conditions.source_of(name), conditions.wanted_by(value))


def with_value(query: sa.Select[Any], source: ScoreSource) -> sa.Select[Any]:
    """Adds a `value` column to a query over `runs`. A run with several choices gets a row for each."""
    table = (outside_scores if source.is_outside else evaluations).alias()
    own, parts = table.c, result_parts.alias()
    query = query.outerjoin(table, own.serial == current(source))
    if source.is_outside:
        whole = sa.cast(own.number, sa.BigInteger)
        value = sa.case(
            (own.value_type == ValueType.BOOLEAN, sa.case((own.number == 1, "true"), else_="false")),
            # SQLite would write 4 as 4.0, and PostgreSQL would not.
            (own.number == whole, sa.cast(whole, sa.Text)),
            else_=sa.func.coalesce(own.word, sa.cast(own.number, sa.Text)),
        )
        return query.add_columns(value.label("value"))
    is_classified = own.label == Label.CLASSIFIED.value
    query = query.outerjoin(parts, (parts.c.evaluation == own.serial) & is_classified)
    return query.add_columns(sa.case((is_classified, parts.c.name), else_=own.label).label("value"))


async def met_by(conn: Connection, keys: Collection[int], where: Mapping[str, str]) -> dict[int, list[str]]:
    """Returns, by `runs.id`, the names of the conditions on scores that each run meets."""
    wanted = conditions.among(where)
    if not (wanted and keys):
        return {key: [] for key in keys}
    query = sa.select(runs.c.id, *(holds(*pair) for pair in wanted.items())).where(runs.c.id.in_(keys))
    found = {key: zip(wanted, held, strict=True) for key, *held in await conn.execute(query)}
    return {key: [name for name, held in found.get(key, ()) if held] for key in keys}


def _current_score(name: str) -> sa.ColumnElement[int]:
    own = outside_scores.alias().c
    named = sa.select(own.serial).where(own.project_id == runs.c.project_id, own.name == name)
    newest = named.order_by(own.received_at.desc(), own.serial.desc()).limit(1).correlate(runs)
    of_session = newest.where(own.subject_ref == runs.c.session_key, own.subject_kind == SubjectKind.SESSION)
    of_run = newest.where(own.subject_ref == runs.c.run_id, own.subject_kind == SubjectKind.RUN)
    return sa.func.coalesce(of_run.scalar_subquery(), of_session.scalar_subquery())


def _current_result(source: ScoreSource) -> sa.ColumnElement[int]:
    own = evaluations.alias().c
    query = sa.select(own.serial).where(
        own.project_id == runs.c.project_id,
        own.subject_ref == runs.c.run_id,
        own.subject_kind == SubjectKind.RUN,
        # The no-ops keep the planner on the index of subjects, and off those of evaluators and labels.
        own.evaluator_id.concat("") == source.name,
        own.label.concat("").is_not(None),
        ~own.narrowed,
        sa.true() if source.version is None else own.version + 0 == source.version,
    )
    return (
        query.order_by(own.version.desc(), own.generation.desc()).limit(1).correlate(runs).scalar_subquery()
    )


def compare(column: sa.ColumnElement[float], wanted: Wanted) -> sa.ColumnElement[bool]:
    if wanted.number is None:
        return sa.false()
    compared: sa.ColumnElement[bool] = column == wanted.number
    return OPERATORS[wanted.operator](column, wanted.number) if wanted.operator else compared


def _equals(column: sa.ColumnElement[str], wanted: Wanted) -> sa.ColumnElement[bool]:
    return sa.false() if wanted.operator else column == wanted.text
