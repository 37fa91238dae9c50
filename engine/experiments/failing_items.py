"""Names the items behind a gate's verdict."""

from collections.abc import Iterable, Iterator

from engine.experiments.findings import LimitResult
from engine.experiments.gate import NEW_FAILURES, REGRESSIONS
from engine.experiments.limits import Limit
from engine.experiments.matching import id_order
from engine.experiments.new_failures import WORST_FIRST, FailingItem, compared_failures
from engine.experiments.scorecard import MissingScore, Score
from engine.statistics.claims import ClaimResult

MAX_FAILING_ITEMS = 50
_DECISIVE_FIRST = (ClaimResult.FAIL, ClaimResult.INCONCLUSIVE, ClaimResult.PASS)


def failing_items(judged: Iterable[tuple[Limit, LimitResult]]) -> list[FailingItem]:
    """Each item once for each evaluator. Those behind a failed limit come first, and among them the worst."""
    ranks: dict[tuple[str, str], int] = {}
    items: dict[tuple[str, str], FailingItem] = {}
    for limit, finding in judged:
        rank = _DECISIVE_FIRST.index(finding.verdict)
        for item in _items_of(limit, finding.verdict):
            key = item.evaluator, item.item_id
            ranks[key] = min(rank, ranks.get(key, rank))
            # Any other status says more, since it comes from a comparison.
            if key not in items or items[key].status == "failing":
                items[key] = item
    return sorted(
        items.values(),
        key=lambda item: (
            ranks[item.evaluator, item.item_id],
            WORST_FIRST.index(item.status),
            item.passed / item.trials,
            item.evaluator,
            id_order(item.item_id),
        ),
    )


def _items_of(limit: Limit, verdict: ClaimResult) -> Iterable[FailingItem]:
    if limit.kind == NEW_FAILURES:
        # What a passing limit tolerates is listed too, so that it does not pass unseen.
        return (item for item, _ in compared_failures(limit))
    if verdict is ClaimResult.PASS:
        return ()
    if limit.kind not in REGRESSIONS:
        return _beyond(limit)
    if limit.scores.is_measurement:
        return ()
    return (item for item, _ in compared_failures(limit) if item.status in ("broken", "flaky"))


def _beyond(limit: Limit) -> Iterator[FailingItem]:
    """The items with an answer that crashed, or is on the wrong side of a floor or a ceiling."""
    by_label = limit.requirement.counts_passes

    def is_within(score: Score) -> bool:
        value = float(score.label == "pass") if by_label else score.value
        return value >= limit.value if limit.kind == "floor" else value <= limit.value

    for item_id, trials in limit.scores.trials.items():
        within = [is_within(trial) for trial in trials if isinstance(trial, Score)]
        within += [False] * trials.count(MissingScore.CRASHED)
        if not all(within):
            yield FailingItem(limit.scores.name, item_id, "failing", sum(within), len(within))
