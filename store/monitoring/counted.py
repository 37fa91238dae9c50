"""Selects the evaluations or outside scores that a summary counts, so that a list can show exactly those."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from engine.evaluations.outcomes import Label, State
from engine.evaluations.subjects import SubjectKind
from engine.monitoring.summaries import Part, minute_after, minute_of
from engine.scores.conditions import Wanted
from engine.scores.outside import ValueType
from store.monitoring import values
from store.monitoring.values import TallyFilter
from store.scores.conditions import compare
from store.tables.ledger import ledger
from store.tables.scores import outside_scores


@dataclass(frozen=True)
class Counted:
    """Keeps a list to what a summary of this window counts."""

    since: datetime | None = None
    until: datetime | None = None
    """Bounds on when the run, or the outside score, arrived. They widen to whole minutes."""
    part: Part | None = None
    """The criterion or choice whose label and score are read, in place of the whole result's."""
    value: Wanted | None = None
    """A condition on that score."""

    def selection(self, **named: Any) -> TallyFilter:
        since = minute_of(self.since) if self.since else None
        until = minute_after(self.until) if self.until else None
        return TallyFilter(since=since, until=until, part=self.part, **named)


@dataclass(frozen=True)
class CountedScores:
    """The same for outside scores."""

    counted: Counted
    types: tuple[ValueType, ...]
    subject_kind: SubjectKind | None = None
    where: Mapping[str, str] = field(default_factory=dict)

    def serials(self, project_id: str, name: str | None) -> sa.Select[int]:
        selection = self.counted.selection(
            evaluator_id=name, subject_kind=self.subject_kind, where=self.where, outside=self.types
        )
        rows = values.rows(project_id, selection).add_columns(outside_scores.c.serial)
        return _with_value(rows.subquery().c, self.counted)


def evaluations(
    project_id: str, counted: Counted, state: State | None, label: Label | None, **named: Any
) -> sa.Select[int]:
    """Selects their serials. One that is being tried again still counts by how it last ended."""
    query = values.rows(project_id, counted.selection(**named))
    rows = query.add_columns(ledger.c.evaluation.label("serial")).subquery().c
    ended_so = [rows[name] == value for name, value in (("state", state), ("label", label)) if value]
    return _with_value(rows, counted).where(*ended_so)


def _with_value(rows: Any, counted: Counted) -> sa.Select[int]:
    return sa.select(rows.serial).where(compare(rows.score, counted.value) if counted.value else sa.true())
