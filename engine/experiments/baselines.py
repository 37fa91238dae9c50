"""Whether an experiment can serve as a baseline.

One that has not finished never can. One with many crashes or missing scores can only if it is forced.
"""

from engine.experiments.formatting import baseline_text
from engine.experiments.scorecard import MissingScore, Scorecard
from engine.experiments.values import Coverage, coverage_of
from engine.files.problems import shown

MAX_LOST_SHARE = 0.1
"""Of an evaluator's trials, the most that may have crashed, not run, or failed to be scored."""
MIN_SCORED_SHARE = 0.5
"""An evaluator may find nothing to measure in many items, but at least one must score this share."""


class UnfinishedBaseline(ValueError):
    """The experiment was running, was cancelled or stopped early."""


class IncompleteBaseline(ValueError):
    """The experiment has too many crashes or too few scores."""


def require_usable(baseline: Scorecard, force: bool = False) -> None:
    """Raises UnfinishedBaseline, or IncompleteBaseline unless it is forced now or was when promoted."""
    name = shown(baseline.name)
    if baseline.stopped_early:
        raise UnfinishedBaseline(
            f"The experiment {name} stopped early, so it cannot be a baseline. Use one that ran to the end."
        )
    if is_unfinished(baseline):
        raise UnfinishedBaseline(
            f"The experiment {name} is unfinished or was cancelled, so it cannot be a baseline. "
            "Use one that has finished."
        )
    if force or baseline.forced:
        return
    coverages = {each.name: coverage_of(baseline, each) for each in baseline.evaluators}
    poor = [evaluator for evaluator, coverage in coverages.items() if _lost(coverage) > MAX_LOST_SHARE]
    if not poor and all(each.measured / _items_left(each) < MIN_SCORED_SHARE for each in coverages.values()):
        poor = list(coverages)
    if poor:
        raise IncompleteBaseline(
            f"The experiment {name} has too many crashes or missing scores to be a baseline: "
            f"{shown(poor[0])} has {baseline_text(coverages[poor[0]])}. "
            "Run it again, or use it anyway with --force (`force` in the API)."
        )


def not_its_own_baseline(name: str, used: str | None) -> str:
    """Says what was `used` in place of an experiment that was named as its own baseline.

    Against itself it would pass every regression limit. Only the names can tell, since each run of a CI job
    may export the same scorecard.
    """
    instead = f"This is against {shown(used)}, as when it was run." if used else "This is with no baseline."
    return f"{shown(name)} cannot be its own baseline, since nothing could have got worse. {instead}"


def is_unfinished(card: Scorecard) -> bool:
    """Whether the experiment had not finished. An earlier release's file shows that only by its trials."""
    return (
        card.unfinished
        or card.stopped_early
        or any(
            trial in (MissingScore.RUNNING, MissingScore.AWAITING_APPROVAL)
            for scores in card.evaluators
            for trials in scores.trials.values()
            for trial in trials
        )
    )


def _lost(coverage: Coverage) -> float:
    excused = (MissingScore.UNMEASURED, MissingScore.ERASED)
    lost = sum(count for gap, count in coverage.gaps.items() if gap not in excused)
    return lost / (_items_left(coverage) * coverage.repetitions)


def _items_left(coverage: Coverage) -> int:
    """Erased items do not count against a baseline, which is as good as ever for the others."""
    return max(1, coverage.items - coverage.gaps.get(MissingScore.ERASED, 0) // coverage.repetitions)
