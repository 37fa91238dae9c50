"""Setting a version's verdicts against what became of the same runs: an outside score, or a later check."""

import asyncio
from dataclasses import replace
from datetime import datetime

from pydantic import BaseModel

from engine.access import Caller
from engine.calibration.agreement import Agreement, Confusion, agreement
from engine.evaluators.versions import VersionRef
from engine.scores import conditions
from engine.statistics.intervals import Interval, rate_interval
from engine.validation import Invalid
from services.calibration.agreement import MAX_DISAGREEMENTS, verdicts_of
from services.context import Context
from services.scores.conditions import check
from store.evaluations.lists import EvaluationFilter
from store.scores import outcomes, outside

_SELF_SELECTED = (
    "Only runs with an outcome are compared, and whoever posts scores chooses those. The figures describe "
    "these runs, and are no estimate of the judge's accuracy on all."
)


class Mismatch(BaseModel):
    run_id: str
    evaluation_id: str
    judge_passed: bool
    outcome_good: bool
    scored_at: datetime


class OutcomeReport(BaseModel):
    evaluator: str
    outcome: str
    """The condition that counts as a good outcome."""
    verdicts: int
    without_outcome: int
    """Of `verdicts`, those on runs that have no such score or result. The figures leave them out."""
    good_when_passed: Interval | None
    good_when_failed: Interval | None
    """The share of good outcomes among the runs that the version passed, and among those that it failed."""
    figures: Agreement
    """Agreement, with a good outcome in the place of a reviewer's pass."""
    disagreements: list[Mismatch]
    """The newest 100 runs whose outcome went against the verdict."""
    note: str | None


async def report(
    ctx: Context, caller: Caller, ref: VersionRef, outcome: str, filters: EvaluationFilter
) -> OutcomeReport:
    """`outcome` is a condition. A name alone means true for an outside score, and pass for a result."""
    population = replace(await verdicts_of(ctx, caller, ref), filters=filters)
    name, value = conditions.split_condition(outcome)
    source = conditions.source_of(name, "outcome")
    is_stated, note = bool(value), _SELF_SELECTED if source.is_outside else None
    value = value or ("true" if source.is_outside else "pass")
    good, version = conditions.wanted_by(value, "outcome"), population.version
    if (
        not source.is_outside
        and source.name == version.evaluator_id
        and source.version in (None, version.version)
    ):
        raise Invalid(
            "outcome", f"That is {version}'s own verdict. Name another evaluator or an outside score."
        )
    async with ctx.db.read() as conn:
        await check(conn, caller.project_id, source, good, "outcome")
        if source.is_outside:
            posted = await outside.recent_values(conn, caller.project_id, source.name)
            if not is_stated and not set(posted) <= {True, False}:
                raise Invalid(
                    "outcome", f"Say which values of {name} are good, as in '{name}>=4' or {name}=solved."
                )
            note = note if posted else f"No score is named {source.name}. `jurat scores list` shows them."
        counts = await outcomes.counts(conn, population, source, good)
        wrong = await outcomes.disagreements(conn, population, source, good, MAX_DISAGREEMENTS)
    cells = [counts.get(cell, 0) for cell in ((True, True), (False, True), (True, False), (False, False))]
    good_passed, bad_passed, good_failed, bad_failed = cells
    return OutcomeReport(
        evaluator=str(version),
        outcome=conditions.show_condition(name, value),
        verdicts=sum(counts.values()),
        without_outcome=sum(counts.values()) - sum(cells),
        good_when_passed=rate_interval(good_passed, good_passed + bad_passed),
        good_when_failed=rate_interval(good_failed, good_failed + bad_failed),
        figures=await asyncio.to_thread(agreement, Confusion(*cells)),
        disagreements=[Mismatch(**each._asdict()) for each in wrong],
        note=note,
    )
