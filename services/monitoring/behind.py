"""What lies behind a monitor: its recent history, and the subjects on the wrong side of its limit."""

import math
from dataclasses import dataclass, replace
from datetime import timedelta

from engine.access import Caller
from engine.evaluations.outcomes import Label
from engine.monitoring.monitors import MonitorConfig
from engine.scores.conditions import wanted_by
from services.context import Context
from services.evaluations import results
from services.evaluations.results import EvaluationView
from services.monitoring import summaries
from services.monitoring.summaries import Period, SummaryQuery
from services.paging import Paging
from services.scores import outside
from services.scores.outside import ScoreView
from store.database import now
from store.evaluations.lists import EvaluationFilter
from store.monitoring.counted import Counted, CountedScores
from store.scores.outside import ScoreFilter
from store.traces.runs import RunFilter

_WINDOWS_SHOWN = 6
_PERIODS_IN_WINDOW = 4


@dataclass(frozen=True)
class PastLimit:
    """The newest subjects in the window that pull the figure past the limit."""

    label: Label | None
    value: str | None
    """With `label`, the parameters by which the list of evaluations or of scores gives them all."""
    evaluations: list[EvaluationView]
    scores: list[ScoreView]
    has_more: bool

    @property
    def count(self) -> int:
        return len(self.evaluations) + len(self.scores)

    @property
    def run_ids(self) -> list[str]:
        found = [each.run_id for each in self.evaluations] + [each.run_id for each in self.scores]
        return list(dict.fromkeys(filter(None, found)))


async def history(ctx: Context, caller: Caller, monitor: MonitorConfig) -> list[Period]:
    """Returns the figures of the last few windows, or nothing if no result is in them."""
    every = timedelta(minutes=math.ceil(monitor.span / _PERIODS_IN_WINDOW / timedelta(minutes=1)))
    query = replace(_query_of(monitor), since=now() - monitor.span * _WINDOWS_SHOWN, every=every)
    found = await summaries.summarise(ctx, caller, query)
    watched = [*found.items, *(each for each in found.outside if each.value_type in monitor.value_types)]
    # A mean of both booleans and numbers has two summaries, and neither is the monitor's figure.
    return watched[0].periods if len(watched) == 1 else []


async def past_limit(ctx: Context, caller: Caller, monitor: MonitorConfig, most: int) -> PastLimit:
    label, value = _wrong_side(monitor)
    query = _query_of(monitor)
    part = await summaries.named_part(ctx, caller, query)
    counted = Counted(now() - monitor.span, None, part, wanted_by(value) if value else None)
    if monitor.score:
        only = CountedScores(counted, monitor.value_types, monitor.subject_kind, monitor.where)
        scores = await outside.page(ctx, caller, ScoreFilter(name=monitor.score), Paging(most), only)
        return PastLimit(label, value, [], scores.items, bool(scores.next_cursor))
    filters = EvaluationFilter(
        evaluator_id=query.evaluator_id,
        version=query.version,
        subject_kind=monitor.subject_kind,
        label=label,
        of_runs=RunFilter(where=monitor.where),
        counted=counted,
    )
    found = await results.page(ctx, caller, filters, Paging(most))
    return PastLimit(label, value, found.items, [], bool(found.next_cursor))


def _wrong_side(monitor: MonitorConfig) -> tuple[Label | None, str | None]:
    is_floor = monitor.floor is not None
    if monitor.choice or (monitor.score and monitor.statistic == "pass_rate"):
        return None, "0" if is_floor else "1"
    if monitor.statistic == "pass_rate":
        return Label.FAIL if is_floor else Label.PASS, None
    return None, f"<{monitor.floor!r}" if is_floor else f">{monitor.ceiling!r}"


def _query_of(monitor: MonitorConfig) -> SummaryQuery:
    ref = monitor.evaluator
    return SummaryQuery(
        evaluator_id=ref.evaluator_id if ref else None,
        version=int(ref.version) if ref else None,
        subject_kind=monitor.subject_kind,
        where=monitor.where,
        criterion=monitor.criterion,
        choice=monitor.choice,
        score=monitor.score,
    )
