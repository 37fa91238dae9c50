"""Finds the runs and evaluations that may match a query. The caller reads their text to be sure."""

from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import TSQUERY, TSVECTOR

from engine.evaluations.outcomes import Label
from engine.search import terms
from engine.search.query import Query
from store.database import Connection
from store.evaluations import lists
from store.search.index import EXPLANATIONS, RUNS, Index
from store.tables.evaluations import evaluations
from store.tables.traces import runs
from store.traces import runs as run_queries
from store.traces.runs import RunFilter


class Source(StrEnum):
    RUN = "run"
    EXPLANATION = "explanation"


@dataclass(frozen=True)
class SearchFilter:
    since: datetime | None = None
    until: datetime | None = None
    """With `since`, bounds on when a run's last span arrived, or an explanation was written."""
    where: Mapping[str, str] = field(default_factory=dict)
    evaluator_id: str | None = None
    version: int | None = None
    label: Label | None = None
    """These three choose results. They leave those results' explanations, and the runs that have one."""


class Candidate(NamedTuple):
    """Its first three fields are its place in the list."""

    at: datetime
    source: Source
    key: int
    public_id: str
    """The run's id or the evaluation's."""


Position = tuple[datetime, Source, int]

_INDEXES = {Source.RUN: RUNS, Source.EXPLANATION: EXPLANATIONS}
_TIMES = {Source.RUN: runs.c.received_at, Source.EXPLANATION: evaluations.c.finished_at}
_IDS = {Source.RUN: runs.c.run_id, Source.EXPLANATION: evaluations.c.evaluation_id}


@dataclass(frozen=True)
class Candidates:
    """One project's runs, or its explanations, that pass a filter."""

    source: Source
    project_id: str
    filters: SearchFilter

    async def unindexed(self, conn: Connection, limit: int) -> list[int]:
        """Returns the keys of those that await the index."""
        index = _INDEXES[self.source]
        awaiting = sa.select(index.owner).where(index.awaiting).correlate(None)
        query = sa.select(index.owner).where(index.owner.in_(awaiting), *self._conditions())
        return list(await conn.scalars(query.limit(limit)))

    async def newest(
        self, conn: Connection, query: Query, also: Collection[int], before: Position | None, limit: int
    ) -> list[Candidate]:
        """Returns those whose terms fit the query, and those whose keys are in `also`."""
        index, at = _INDEXES[self.source], _TIMES[self.source]
        extra = sa.select(index.owner).where(index.owner.in_(also))
        keys = sa.union_all(_matching(conn, index, self.project_id, query), extra).cte("matching")
        # Otherwise PostgreSQL may walk the project by time, and test each row's terms.
        keys = keys.prefix_with("MATERIALIZED", dialect="postgresql")
        found = sa.select(at, index.owner, _IDS[self.source]).where(index.owner.in_(sa.select(keys)))
        if before:
            time, source, key = before
            tied = index.owner < key if source is self.source else sa.literal(self.source < source)
            found = found.where(at <= time, (at < time) | tied)
        ordered = found.where(*self._conditions()).order_by(at.desc(), index.owner.desc()).limit(limit)
        async with _using_the_index(conn):
            return [Candidate(row[0], self.source, row[1], row[2]) for row in await conn.execute(ordered)]

    def _conditions(self) -> list[sa.ColumnElement[bool]]:
        wanted, at = self.filters, _TIMES[self.source]
        found = [at >= wanted.since] if wanted.since else []
        found += [at < wanted.until] if wanted.until else []
        of_runs = RunFilter(where=wanted.where)
        if self.source is Source.EXPLANATION:
            return found + self._of_results(of_runs)
        found += [runs.c.project_id == self.project_id, ~runs.c.content_erased]
        if wanted.evaluator_id is not None or wanted.label:
            found.append(runs.c.run_id.in_(sa.select(evaluations.c.run_id).where(*self._of_results(None))))
        return found + run_queries.conditions(of_runs)

    def _of_results(self, of_runs: RunFilter | None) -> list[sa.ColumnElement[bool]]:
        wanted = self.filters
        listed = lists.EvaluationFilter(
            evaluator_id=wanted.evaluator_id, version=wanted.version, label=wanted.label, of_runs=of_runs
        )
        # The no-op keeps the planner off the index of labels.
        is_scored = evaluations.c.label.concat("").is_not(None)
        return [*lists.conditions(self.project_id, listed), is_scored, ~evaluations.c.superseded]


def _matching(conn: Connection, index: Index, project_id: str, query: Query) -> sa.Select[int]:
    if conn.dialect.name == "postgresql":
        wanted = sa.cast(terms.of_query(project_id, query, "&", "|"), TSQUERY)
        indexed = sa.cast(index.terms.c.checksums, TSVECTOR)
        return sa.select(index.terms.c.owner).where(indexed.bool_op("@@")(wanted))
    name = f"{index.terms.name}_index"
    fts = sa.table(name, sa.column("rowid", sa.Integer), sa.column(name))
    return sa.select(fts.c.rowid).where(fts.c[name].match(terms.of_query(project_id, query, "AND", "OR")))


@asynccontextmanager
async def _using_the_index(conn: Connection) -> AsyncIterator[None]:
    """PostgreSQL's planner does not count the cost of fetching large values, and would read all the terms."""
    if conn.dialect.name != "postgresql":
        yield
        return
    await conn.exec_driver_sql("BEGIN")
    await conn.exec_driver_sql("SET LOCAL enable_seqscan = off")
    yield  # After an error, the pool rolls back.
    await conn.exec_driver_sql("COMMIT")
