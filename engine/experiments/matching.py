"""Finds a candidate's items in its baseline, by content, so that the two may use different dataset versions.

An item is *shared* if both have its content, under any id. It is *changed* if its id now holds other content.
The rest are *added* or *removed*.
"""

from collections import defaultdict, deque
from dataclasses import dataclass, field
from itertools import product

from engine.experiments.scorecard import EvaluatorScores, Scorecard, Trials
from engine.files.problems import shown

MIN_SHARED = 0.5
"""Of the candidate's items, the least that a baseline must have for a regression limit to pass."""


class NotComparable(ValueError):
    """The experiments used different datasets or evaluators. The message says how to fix that."""


@dataclass(frozen=True, slots=True)
class Matching:
    """`baseline_ids` gives each shared item's id in the baseline. It is None if the ids alone are matched.

    `history_unknown` means that they are, although the items may have had other earlier or later turns.
    """

    baseline_ids: dict[str, str] | None = None
    added: frozenset[str] = field(default_factory=frozenset)
    changed: frozenset[str] = field(default_factory=frozenset)
    removed: frozenset[str] = field(default_factory=frozenset)
    history_unknown: bool = False

    def aligned(self, scores: EvaluatorScores) -> EvaluatorScores:
        """The baseline's scores of the shared items, under the candidate's ids."""
        if (ids := self.baseline_ids) is None:
            return scores

        def renamed(trials: Trials) -> Trials:
            return {new: trials[old] for new, old in ids.items() if old in trials}

        return scores.with_trials(renamed)


def match_items(baseline: Scorecard, candidate: Scorecard) -> Matching:
    """Raises NotComparable if the datasets differ, and one of the two has no digests of its items."""
    if baseline.items and candidate.items:
        same_file = _differ_only_in_masking(baseline, candidate)
        return Matching() if same_file else _by_content(baseline, candidate)
    has_not_begun = not any(each.trials for each in candidate.evaluators)
    if baseline.dataset_digest != candidate.dataset_digest and not (baseline.items and has_not_begun):
        raise NotComparable(
            f"The baseline ran on the dataset version {short(baseline.dataset_digest)} and the candidate on "
            f"{short(candidate.dataset_digest)}. The {'candidate' if baseline.items else 'baseline'}'s file "
            "is from a release that kept no digests of items, so they cannot be matched. "
            "Export it again, or run both on the same version."
        )
    return Matching(history_unknown=baseline.conversation_digest != candidate.conversation_digest)


def _differ_only_in_masking(baseline: Scorecard, candidate: Scorecard) -> bool:
    """One file's items get other placeholders in another project, and none where masking is off."""
    old, new = (
        (each.dataset_digest, each.conversation_digest, each.items.keys()) for each in (baseline, candidate)
    )
    return old == new and any(
        item.content != baseline.items[name].content for name, item in candidate.items.items()
    )


def _by_content(baseline: Scorecard, candidate: Scorecard) -> Matching:
    """Pairs items one to one. Several with the same content are told apart by metadata, and then by id."""
    old, new = baseline.items, candidate.items
    # An erased item has only its id to be known by.
    ids = {id_: id_ for id_, each in new.items() if id_ in old and (each.is_erased or old[id_].is_erased)}
    for by_metadata, by_id in product((True, False), repeat=2):
        spare = defaultdict[object, deque[str]](deque)
        for item_id in sorted(old.keys() - ids.values(), key=id_order):
            spare[old[item_id].content, by_metadata and old[item_id].metadata, by_id and item_id].append(
                item_id
            )
        for item_id in sorted(new.keys() - ids.keys(), key=id_order):
            if same := spare.get(
                (new[item_id].content, by_metadata and new[item_id].metadata, by_id and item_id)
            ):
                ids[item_id] = same.popleft()
    come, gone = frozenset(new.keys() - ids.keys()), frozenset(old.keys() - ids.values())
    return Matching(ids, added=come - gone, changed=come & gone, removed=gone - come)


def match_evaluators(baseline: Scorecard, candidate: Scorecard) -> dict[str, EvaluatorScores]:
    """The baseline's scores under the candidate's evaluator names, matched by content digest.

    A pairwise judge's are left out, since they set the baseline against some third experiment.
    """
    old, new = baseline.simulator_digest, candidate.simulator_digest
    if old and new and old != new:
        raise NotComparable(
            f"The baseline's users were played by the simulator {short(old)} and the candidate's by "
            f"{short(new)}. Run both with the same version."
        )
    by_name = {each.name: each for each in baseline.evaluators if not each.against}
    by_digest = {each.digest: each for each in by_name.values()}
    found = {}
    for after in candidate.evaluators:
        if before := by_name.get(after.name) or by_digest.get(after.digest):
            if (before.digest, before.unit) != (after.digest, after.unit):
                raise NotComparable(
                    f"The baseline was scored by version {short(before.digest)} of {shown(after.name)} and "
                    f"the candidate by {short(after.digest)}. Run both with the same version."
                )
            found[after.name] = before
    return found


def id_order(item_id: str) -> tuple[int, str]:
    """A sort key that puts 9 before 10."""
    return len(item_id), item_id


def short(digest: str) -> str:
    return shown(digest[:19])
