"""A *session* is every run that shares a session key."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from engine.traces.runs import LossCount, Run
from engine.traces.totals import billed_calls


@dataclass(frozen=True, slots=True)
class Session:
    session_key: str
    run_count: int
    turn_count: int | None
    """None if no run carries a turn id."""
    duration_ms: float | None
    """None if a run has no recorded times."""
    cost_nanos: int | None
    """None if any run's model calls are unpriced, or if the total is zero: free and unpriced look alike."""
    lost_spans: LossCount = field(default=0, kw_only=True)
    lost_root: LossCount = field(default=0, kw_only=True)
    trimmed_spans: LossCount = field(default=0, kw_only=True)
    unread_spans: LossCount = field(default=0, kw_only=True)


def roll_up(session_key: str, runs: Sequence[Run]) -> Session:
    costs = [run.cost_nanos for run in runs if billed_calls(run.steps) or run.cost_nanos is not None]
    known = [cost for cost in costs if cost is not None]
    lost_spans = sum(run.lost_spans for run in runs)
    unread_spans = sum(run.unread_spans for run in runs)
    return Session(
        session_key=session_key,
        run_count=len(runs),
        turn_count=len({run.turn_id for run in runs if run.turn_id}) or None,
        duration_ms=max(0, max(run.end_ns for run in runs) - min(run.start_ns for run in runs)) / 1e6
        if all(run.start_ns for run in runs)
        else None,
        cost_nanos=(sum(known) or None)
        if len(known) == len(costs) and not (lost_spans or unread_spans)
        else None,
        lost_spans=lost_spans,
        lost_root=sum(run.lost_root for run in runs),
        unread_spans=unread_spans,
        trimmed_spans=sum(run.trimmed_spans for run in runs),
    )
