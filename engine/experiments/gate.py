"""The schema of a gate file, which looks like this:

min_coverage: 1.0
requirements:
  - {evaluator: grounded, statistic: pass_rate, floor: 0.8, max_regression: 0.05}
  - {evaluator: grounded, criterion: cites_sources, floor: 0.9}
  - {evaluator: latency, statistic: p95, ceiling: 2000}
  - {evaluator: cost, max_relative_regression: 0.1}
"""

from typing import Annotated, Self

from pydantic import Field, model_validator

from engine.statistics.claims import Statistic, percent_of
from engine.text import Text
from engine.validation import OMIT_IF_EMPTY, Invalid, OrDollars, Strict

MAX_REQUIREMENTS = 200
"""The limit for a gate sent to the server, which computes each over every item for every report."""

Share = Annotated[float, Field(gt=0, le=1)]
Amount = Annotated[float, Field(ge=0, le=1e18), OrDollars]


class Requirement(Strict):
    """Limits on one statistic of one evaluator: `mean`, `pass_rate`, or a percentile such as `p95`.

    Limits are in the statistic's own unit. Only `max_relative_regression`, which is for measurements, is a
    share of the baseline's mean. `min_coverage` replaces the gate's. With a `criterion` it is about that
    criterion's score, and with a `choice` about the share of answers that have it.
    """

    evaluator: Text
    criterion: Annotated[Text | None, OMIT_IF_EMPTY] = None
    choice: Annotated[Text | None, OMIT_IF_EMPTY] = None
    statistic: Statistic = "mean"
    floor: Amount | None = None
    ceiling: Amount | None = None
    max_regression: Amount | None = None
    max_relative_regression: Amount | None = None
    min_coverage: Share | None = None

    @property
    def part(self) -> str | None:
        return self.criterion or self.choice

    @property
    def percent(self) -> float | None:
        return percent_of(self.statistic)

    @property
    def limits(self) -> dict[str, float]:
        names = ("floor", "ceiling", "max_regression", "max_relative_regression")
        return {name: limit for name in names if (limit := getattr(self, name)) is not None}

    @model_validator(mode="after")
    def _can_be_met_and_missed(self) -> Self:
        if not self.limits:
            raise ValueError("It has no limit. Give it a floor, a ceiling or a max_regression.")
        if self.floor is not None and self.ceiling is not None and self.floor > self.ceiling:
            raise Invalid("floor", f"{self.floor:g} is above the ceiling, {self.ceiling:g}. Swap them.")
        if self.choice and (self.percent is not None or self.limits.keys() - {"floor", "ceiling"}):
            raise Invalid(
                "choice",
                "A choice has a share, and more of it may be good or bad. Give it only a floor or a ceiling.",
            )
        if self.percent is not None and self.limits.keys() - {"floor", "ceiling"}:
            raise Invalid("statistic", "A regression is measured on mean or pass_rate. Use one of them.")
        if (self.percent == 0 and self.ceiling is not None) or (
            self.percent == 100 and self.floor is not None
        ):
            raise Invalid("statistic", "p0 takes only a floor, and p100 only a ceiling.")
        return self


class Gate(Strict):
    """The requirements to meet. One can pass only if `min_coverage` of the trials have a known outcome."""

    min_coverage: Share = 1.0
    requirements: tuple[Requirement, ...] = Field(min_length=1)

    @property
    def needs_baseline(self) -> bool:
        return any(each.limits.keys() - {"floor", "ceiling"} for each in self.requirements)
