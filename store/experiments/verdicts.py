"""Queries for the gate verdicts that a list of experiments remembers."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from engine.experiments.experiment import Experiment
from engine.statistics.claims import ClaimResult
from store.database import Connection
from store.tables.datasets import IS_ERASED, dataset_items
from store.tables.experiments import experiments

_col = experiments.c


@dataclass(frozen=True)
class Remembered:
    verdict: ClaimResult | None
    revision: str | None
    """The revision of the `facts` that the verdict was worked out from."""
    facts: tuple[object, ...]
    """Values that change whenever its scores or its baseline's can: by a resume or an erasure."""


async def of(conn: Connection, found: Sequence[Experiment]) -> dict[int, Remembered]:
    """Returns what is remembered of each, by its serial."""
    baseline = experiments.alias("baseline")
    is_its_baseline = sa.and_(
        baseline.c.project_id == _col.project_id,
        baseline.c.experiment_id == _col.baseline_name,
        ~_col.baseline_is_file,
    )
    erased = sa.select(sa.func.count()).where(
        IS_ERASED, dataset_items.c.dataset.in_([_col.dataset, baseline.c.dataset])
    )
    query = sa.select(
        *_col["serial", "gate_verdict", "gate_verdict_revision", "finished_at"],
        baseline.c.finished_at,
        erased.scalar_subquery(),
    ).outerjoin_from(experiments, baseline, is_its_baseline)
    rows = await conn.execute(query.where(_col.serial.in_([each.serial for each in found])))
    return {row[0]: Remembered(row[1], row[2], tuple(row[3:])) for row in rows}


async def remember(conn: Connection, experiment: Experiment, verdict: ClaimResult, revision: str) -> None:
    update = experiments.update().filter_by(serial=experiment.serial, experiment_id=experiment.experiment_id)
    await conn.execute(update.values(gate_verdict=verdict, gate_verdict_revision=revision))
