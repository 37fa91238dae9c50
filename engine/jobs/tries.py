"""Decides how a job's draft goes on with its subjects: which to start now, and when to stop."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from engine.evaluations.evaluation import Evaluation
from engine.evaluations.outcomes import ErrorType, Failed, OverBudget, Scored, Withheld
from engine.evaluations.reasons import reason_for
from engine.sampling.backlog import MAX_ATTEMPTS, may_succeed_later
from engine.sampling.flow import NEEDS_REPAIR, UNLIMITED, FlowStatus, judge_fault

_FAILURES_TO_GIVE_UP = 5


@dataclass(frozen=True)
class Tried:
    evaluations: Mapping[str, Evaluation]
    """By subject. One that was never started has none."""
    stopped: str | None = None
    """Why some subjects were given up: the budget, the policy or the provider."""

    @property
    def results(self) -> dict[str, Scored]:
        outcomes = {ref: evaluation.outcome for ref, evaluation in self.evaluations.items()}
        return {ref: outcome for ref, outcome in outcomes.items() if isinstance(outcome, Scored)}


def next_subjects(
    refs: Sequence[str], found: Mapping[str, Evaluation], status: FlowStatus, max_running: int
) -> list[str] | Tried:
    """Returns the subjects to start now, which may be none, or `Tried` once there is nothing to wait for.

    They start in the given order. If that is random, so is the part that an early stop leaves.
    """
    running = sum(evaluation.unfinished for evaluation in found.values())
    ended = [evaluation for evaluation in found.values() if not evaluation.unfinished]
    wanted = [ref for ref in refs if ref not in found or _is_worth_retrying(found[ref])]
    stopped = next(filter(None, map(_stop_reason, ended)), None)
    stopped = stopped or _why_hopeless(ended)
    if wanted and not (stopped or status.pause) and (over := status.refusal()):
        stopped = reason_for(over)
    if wanted and ended and status.hold and status.hold.cause is ErrorType.PROVIDER_REJECTED:
        stopped = stopped or status.hold.reason
    if wanted and not stopped:
        room = min(status.room(running, 0, UNLIMITED), min(max_running, status.affordable()) - running)
        return wanted[: max(room, 0)]
    if running:
        return []
    if ended and all(isinstance(evaluation.outcome, Withheld) for evaluation in ended):
        stopped = stopped or ended[0].reason
    return Tried(found, stopped)


def _is_worth_retrying(evaluation: Evaluation) -> bool:
    is_failed = isinstance(evaluation.outcome, Failed)
    return is_failed and evaluation.executions < MAX_ATTEMPTS and may_succeed_later(evaluation)


def _why_hopeless(ended: Sequence[Evaluation]) -> str | None:
    """Gives up on a model whose replies are all unusable, since every further one would be paid for too."""
    unusable = sum(isinstance(e.outcome, Failed) and e.outcome.unusable_replies > 0 for e in ended)
    if unusable < _FAILURES_TO_GIVE_UP or any(isinstance(each.outcome, Scored) for each in ended):
        return None
    return f"The model gave only unusable replies, in {unusable} evaluations."


def _stop_reason(ended: Evaluation) -> str | None:
    """Why it got no score, if the next subject would fare no better."""
    assert ended.outcome is not None
    if isinstance(ended.outcome, OverBudget):
        return ended.reason
    fault = judge_fault(ended.outcome, ended.provenance)
    if fault in NEEDS_REPAIR:
        return ended.reason
    return reason_for(Failed(fault)) if fault and not _is_worth_retrying(ended) else None
