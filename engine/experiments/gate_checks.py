"""Checks that an experiment can answer a gate. Ask before a long run, and not after it."""

from engine.evaluators.pairwise import WIN_RATE
from engine.experiments.gate import NEW_FAILURES, REGRESSIONS, Gate, Requirement
from engine.experiments.matching import MIN_SHARED, NotComparable, match_items
from engine.experiments.scorecard import EvaluatorScores, Scorecard
from engine.experiments.tags import tagged_items
from engine.files.problems import shown
from engine.validation import Invalid, check_dollars


def check_gate(gate: Gate, units: dict[str, str | None]) -> None:
    """Raises Invalid if evaluators of these names and units cannot answer the gate."""
    for index, requirement in enumerate(gate.requirements):
        place, name = f"requirements[{index}]", shown(requirement.evaluator)
        if requirement.evaluator not in units:
            known = ", ".join(map(shown, units))
            raise Invalid(f"{place}.evaluator", f"The experiment does not use {name}. It uses {known}.")
        unit = units[requirement.evaluator]
        for kind, limit in requirement.limits.items():
            check_dollars(f"{place}.{kind}", limit, None if kind == "max_relative_regression" else unit)
        if unit is not None:
            if requirement.counts_passes:
                raise Invalid(f"{place}.statistic", f"{name} is a measurement. Use mean or a percentile.")
            if NEW_FAILURES in requirement.limits:
                raise Invalid(
                    f"{place}.{NEW_FAILURES}",
                    f"{name} is a measurement, which neither passes nor fails. Use a ceiling on p100.",
                )
            continue
        for kind, limit in requirement.limits.items():
            if kind == "max_relative_regression":
                raise Invalid(f"{place}.{kind}", f"{name} is not a measurement. Use max_regression.")
            if limit > 1 and kind != NEW_FAILURES:
                raise Invalid(f"{place}.{kind}", f"{name} scores from 0 to 1. Write 80% as 0.8.")


def check_parts(gate: Gate, card: Scorecard) -> None:
    """Raises Invalid for a criterion, choice, tag or repetition that is not there, or a choice left out."""
    evaluators = {each.name: each for each in card.evaluators}
    for index, requirement in enumerate(gate.requirements):
        scores, place = evaluators[requirement.evaluator], f"requirements[{index}]"
        name = shown(scores.name)
        if (k := requirement.k) and k > card.repetitions:
            raise Invalid(
                f"{place}.statistic",
                f"pass^{k} needs at least {k} repetitions, and the experiment has {card.repetitions}. "
                "Raise `repetitions`, or lower k.",
            )
        if requirement.has_tags and card.items:
            tagged_items(card, requirement, place)
        if requirement.criterion is not None and requirement.criterion not in scores.criteria:
            known = (
                f"Use one of {', '.join(map(shown, scores.criteria))}."
                if scores.criteria
                else ("Only a judge with several criteria has them scored apart. Leave this out.")
            )
            raise Invalid(
                f"{place}.criterion", f"{name} has no scores for {shown(requirement.criterion)}. {known}"
            )
        _check_choice(requirement, scores, place)


def _check_choice(requirement: Requirement, scores: EvaluatorScores, place: str) -> None:
    name = shown(scores.name)
    if requirement.statistic == WIN_RATE:
        if not scores.against:
            raise Invalid(f"{place}.statistic", f"{name} is not a pairwise judge, so it has no win rate.")
        return
    if scores.against and requirement.choice is None:
        raise Invalid(f"{place}.statistic", f"{name} is a pairwise judge. Use win_rate, or name a choice.")
    if requirement.choice is not None and not scores.choices:
        raise Invalid(f"{place}.choice", f"{name} gives no choices. Leave this out.")
    if scores.choices and requirement.choice not in scores.choices:
        known = ", ".join(map(shown, scores.choices))
        raise Invalid(
            f"{place}.choice", f"{name} gives no score. Name the choice whose share to limit: {known}."
        )


def check_baseline(gate: Gate, baseline: Scorecard, card: Scorecard) -> None:
    """Raises NotComparable if a regression limit could never pass against this baseline."""
    if not gate.needs_baseline:
        return
    matching = match_items(baseline, card)
    shared = card.item_count - len(matching.added | matching.changed)
    if shared / card.item_count < MIN_SHARED:
        raise NotComparable(
            f"The baseline has only {shared:,} of these {card.item_count:,} items, and a regression limit "
            "needs half of them."
        )
    for each in gate.requirements:
        if each.limits.keys() & REGRESSIONS and baseline.repetitions < (each.k or 1):
            raise NotComparable(f"The baseline has too few repetitions for {each.statistic}.")


def check_can_stop(gate: Gate, card: Scorecard) -> None:
    """Raises Invalid if no limit of the gate can fail before the last item is scored."""
    measurements = {each.name for each in card.evaluators if each.is_measurement}
    if all(
        each.evaluator in measurements and each.percent is None and each.ceiling is None
        for each in gate.requirements
    ):
        raise Invalid(
            "stop_early",
            "A floor or a regression limit on a measurement's mean is decided only at the end, and the gate "
            "has no other limit. Leave this out.",
        )
