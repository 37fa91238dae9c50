"""An experiment's report: its summaries, comparison and gate decision, which each output format renders."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

from pydantic import TypeAdapter

from engine.experiments.comparison import Comparison, compare
from engine.experiments.decision import GateDecision, decide
from engine.experiments.early_stop import EarlyStop, early_stop_of
from engine.experiments.gate import Gate
from engine.experiments.groups import Grouping, scores_of
from engine.experiments.pairwise import PairwiseSummary, pairwise_summary
from engine.experiments.scorecard import EvaluatorScores, Scorecard
from engine.experiments.values import Average, Coverage, coverage_of, item_averages, percentile
from engine.statistics.intervals import Interval, Sample, Scale, mean_interval
from engine.validation import OMIT_IF_EMPTY

MAX_K = 10
"""The largest pass^k in a summary. A gate may ask for any."""


@dataclass(frozen=True, slots=True)
class PassK:
    """The chance that `k` tries at an item all pass, over the `items` that give a value."""

    k: int
    items: int
    value: Interval | None


@dataclass(frozen=True, slots=True)
class PartSummary:
    """One criterion's figures, or one choice's. A choice's mean is its share of the answers that have any."""

    name: str
    mean: Interval | None
    pass_rate: Interval | None


@dataclass(frozen=True, slots=True)
class Summary:
    """One evaluator's figures, each None if no item gives one. A measurement has a `p95` and no `pass_rate`.

    A crash is a fail with the lowest score. A measurement's mean leaves it out; its p95 ranks it last.
    """

    evaluator: str
    version: int | None
    digest: str
    unit: str | None
    coverage: Coverage
    mean: Interval | None
    pass_rate: Interval | None
    p95: float | None
    criteria: Annotated[tuple[PartSummary, ...], OMIT_IF_EMPTY] = ()
    choices: Annotated[tuple[PartSummary, ...], OMIT_IF_EMPTY] = ()
    pass_k: Annotated[tuple[PassK, ...], OMIT_IF_EMPTY] = ()
    pairwise: Annotated[PairwiseSummary | None, OMIT_IF_EMPTY] = None


def summarise(card: Scorecard) -> tuple[Summary, ...]:
    return tuple(_summary(card, scores) for scores in card.evaluators)


def _interval(scores: EvaluatorScores, average: Average, crash: float | None = 0.0) -> Interval | None:
    sample = Sample.from_values(list(item_averages(scores, average, crash).values()))
    return mean_interval(sample, Scale.MEASUREMENT if scores.is_measurement else Scale.SCORE)


def _pass_k(card: Scorecard, scores: EvaluatorScores) -> Iterator[PassK]:
    if card.repetitions > 1 and not (scores.is_measurement or scores.choices):
        for k in range(1, min(card.repetitions, MAX_K) + 1):
            sample = Sample.from_values(list(item_averages(scores, f"pass^{k}").values()))
            yield PassK(k, sample.count, mean_interval(sample, Scale.SCORE))


def _summary(card: Scorecard, scores: EvaluatorScores) -> Summary:
    criteria = [(name, part) for name in scores.criteria if (part := scores.part(name))]
    choices = [(name, part) for name in scores.choices if (part := scores.part(name))]
    return Summary(
        evaluator=scores.name,
        version=scores.version,
        digest=scores.digest,
        unit=scores.unit,
        coverage=coverage_of(card, scores),
        mean=_interval(scores, "mean"),
        pass_rate=None if scores.is_measurement else _interval(scores, "pass_rate"),
        p95=percentile(scores, 95, crash=math.inf) if scores.is_measurement else None,
        criteria=tuple(PartSummary(n, _interval(p, "mean"), _interval(p, "pass_rate")) for n, p in criteria),
        choices=tuple(PartSummary(name, _interval(part, "mean", None), None) for name, part in choices),
        pass_k=tuple(_pass_k(card, scores)),
        pairwise=pairwise_summary(scores),
    )


@dataclass(frozen=True, slots=True)
class Group:
    """The summaries of the items whose metadata has `value` under `name`. None stands for no value."""

    name: str
    value: str | None
    summaries: tuple[Summary, ...]


def summarise_groups(card: Scorecard, grouping: Grouping) -> tuple[Group, ...]:
    return tuple(
        Group(grouping.name, value, summarise(scores_of(card, item_ids)))
        for value, item_ids in grouping.item_ids.items()
    )


@dataclass(frozen=True, slots=True)
class Report:
    experiment: str
    dataset_digest: str
    repetitions: int
    decision: GateDecision | None
    summaries: tuple[Summary, ...]
    comparison: Comparison | None
    groups: Annotated[tuple[Group, ...], OMIT_IF_EMPTY] = ()
    stopped_early: Annotated[EarlyStop | None, OMIT_IF_EMPTY] = None
    notes: Annotated[tuple[str, ...], OMIT_IF_EMPTY] = ()
    """Why scores or traces are missing, and what to do. Only the server can say."""


def build_report(
    candidate: Scorecard,
    baseline: Scorecard | None = None,
    gate: Gate | None = None,
    grouping: Grouping | None = None,
) -> Report:
    """Builds the report, raising what `compare` and `decide` raise. It can take seconds: use a thread."""
    return Report(
        experiment=candidate.name,
        dataset_digest=candidate.dataset_digest,
        repetitions=candidate.repetitions,
        decision=decide(gate, candidate, baseline) if gate else None,
        summaries=summarise(candidate),
        comparison=compare(baseline, candidate) if baseline else None,
        groups=summarise_groups(candidate, grouping) if grouping else (),
        stopped_early=early_stop_of(candidate),
    )


def report_json(report: Report) -> str:
    return TypeAdapter(Report).dump_json(report, indent=2).decode() + "\n"


def report_from_json(text: str | bytes) -> Report:
    return TypeAdapter(Report).validate_json(text)
