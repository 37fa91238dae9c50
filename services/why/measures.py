"""Chooses what is compared: a pass rate, a share, a mean, or the share within a monitor's limit."""

from dataclasses import dataclass

from engine.evaluations.outcomes import Label
from engine.evaluators.base import EvaluatorConfig
from engine.evaluators.judge import JudgeConfig
from engine.monitoring.monitors import Threshold
from engine.validation import Invalid
from engine.why.results import Measure
from services.why.query import WhyQuery


@dataclass(frozen=True)
class Reading:
    """How a stored result becomes a value."""

    measure: Measure
    limit: Threshold | None = None
    fails_crashes: bool = False
    """A crashed answer scores 0, as in an experiment's report. A measurement or a choice has no worst."""

    def value(self, score: float | None, label: str | None) -> float | None:
        if score is None or not self.measure.is_share:
            return score
        return float(self.limit.is_met_by(score) if self.limit else label == Label.PASS)


def reading_of(
    query: WhyQuery, config: EvaluatorConfig | None, subjects: str, limit: Threshold | None = None
) -> Reading:
    """`config` is None for an outside score. `limit` is that of a monitor of a percentile."""
    unit = config.measures_in if config else None
    if config and config.categories and not query.choice:
        raise Invalid("choice", f"Name the choice whose share to explain: {', '.join(config.categories)}.")
    if unit and query.statistic == "pass_rate":
        raise Invalid("statistic", "A measurement neither passes nor fails. Use `mean`.")
    if limit:
        side = "at least" if limit.side == "floor" else "at most"
        name = f"share of {side} {limit.limit:,.12g} {unit or ''}".rstrip()
        return Reading(Measure(name, subjects=subjects), limit)
    if query.choice:
        return Reading(Measure(f"share of {query.choice}", subjects=subjects))
    if unit or query.statistic == "mean":
        is_score = config is not None and not unit
        return Reading(
            Measure("mean score" if is_score else "mean", False, is_score, unit, subjects), None, is_score
        )
    return Reading(Measure(subjects=subjects), fails_crashes=True)


def pass_threshold(config: EvaluatorConfig | None) -> float | None:
    return config.pass_threshold if isinstance(config, JudgeConfig) else None
