"""Inserts or matches many rows through one JSON parameter.

Binding a value costs more than storing or finding it, and SQLite would wait for Python's lock between any two
inserted rows.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from pydantic_core import to_json
from sqlalchemy.dialects.postgresql import JSONB

from store.columns import JsonDocument
from store.database import Connection, Upsert, upsert


def upsert_many(
    conn: Connection, table: sa.Table, rows: Sequence[Mapping[str, object]], shared: Mapping[str, object]
) -> Upsert:
    """Builds an upsert of `rows`, adding `shared` to each. Times must go in `shared`: JSON has none."""
    columns = [table.c[name] for name in rows[0]]
    packed = to_json(list(zip(*(_values(conn, column, rows) for column in columns), strict=True))).decode()
    cells: list[sa.ColumnElement[Any]]
    if conn.dialect.name == "sqlite":
        row = sa.func.json_each(packed).table_valued("value").c.value
        cells = [sa.func.json_extract(row, f"$[{index}]") for index in range(len(columns))]
    else:
        row = sa.func.jsonb_array_elements(sa.cast(sa.literal(packed), JSONB)).table_valued("value").c.value
        cells = [sa.cast(row.op("->>")(index), column.type) for index, column in enumerate(columns)]
    cells += [sa.literal(value, table.c[name].type) for name, value in shared.items()]
    # SQLite cannot parse ON CONFLICT after a SELECT with no WHERE.
    return upsert(conn, table).from_select([*rows[0], *shared], sa.select(*cells).where(sa.true()))


def among(
    conn: Connection, column: sa.ColumnElement[Any], values: Iterable[str | int]
) -> sa.ColumnElement[bool]:
    """Like `column.in_(values)`, for any number of them."""
    if conn.dialect.name == "sqlite":
        return column.in_(sa.select(each_of(conn, values)))
    # Given an array, PostgreSQL looks each value up in the index. Given a join, it may read the whole table.
    listed = sa.select(sa.cast(each_of(conn, values), column.type))
    return column == sa.any_(sa.func.array(listed.scalar_subquery()))


def each_of(conn: Connection, values: Iterable[str | int]) -> sa.ColumnElement[Any]:
    """The column of a table that has a row for each value. On PostgreSQL it is text."""
    packed = sa.literal(to_json(list(values)).decode())
    if conn.dialect.name == "sqlite":
        return sa.func.json_each(packed).table_valued("value").c.value
    return sa.func.jsonb_array_elements_text(sa.cast(packed, JSONB)).table_valued("value").c.value


def _values(conn: Connection, column: sa.Column[Any], rows: Sequence[Mapping[str, object]]) -> list[object]:
    values = [row[column.name] for row in rows]
    if isinstance(column.type, JsonDocument):
        return [column.type.process_bind_param(value, conn.dialect) for value in values]
    return values
