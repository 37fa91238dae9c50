"""The schema of a gate file, which looks like this:

min_coverage: 1.0
requirements:
  - {evaluator: correct, max_new_failures: 0}
  - {evaluator: correct, statistic: pass^2, floor: 0.6, each_tag: true}
  - {evaluator: grounded, statistic: pass_rate, floor: 0.8, max_regression: 0.05}
  - {evaluator: grounded, criterion: cites_sources, floor: 0.9}
  - {evaluator: latency, statistic: p95, ceiling: 2000}
  - {evaluator: cost, max_relative_regression: 0.1}
"""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, StrictBool, StrictInt, field_validator, model_validator

from engine.evaluators.pairwise import WIN_RATE
from engine.files.problems import shown
from engine.statistics.claims import is_statistic, percent_of
from engine.statistics.pass_k import k_of
from engine.text import Text
from engine.validation import OMIT_IF_EMPTY, OMIT_IF_NONE, Invalid, OrDollars, Strict

MAX_REQUIREMENTS = 200
"""The limit for a gate sent to the server, which computes each over every item for every report."""
NEW_FAILURES = "max_new_failures"
REGRESSIONS = ("max_regression", "max_relative_regression")


def _known_statistic(name: str) -> str:
    if not (is_statistic(name) or k_of(name) or name == WIN_RATE):
        raise ValueError(
            f"{shown(name)} is not known. Use mean, pass_rate, pass^2 or another pass^k, "
            "win_rate, or a percentile such as p95."
        )
    return name


Share = Annotated[float, Field(gt=0, le=1)]
Amount = Annotated[float, Field(ge=0, le=1e18), OrDollars]


class Requirement(Strict):
    """Limits on one statistic of one evaluator: `mean`, `pass_rate`, `pass^k`, or a percentile such as `p95`.

    Limits are in the statistic's own unit. Only `max_relative_regression`, which is for measurements, is a
    share of the baseline's mean. `min_coverage` replaces the gate's. With a `criterion` it is about that
    criterion's score, and with a `choice` about the share of answers that have it.

    A pairwise judge has the statistic `win_rate`.
    `max_new_failures` counts items, whatever the statistic. With `allow_flaky`, a flaky one does not count.
    With `tags` or `each_tag`, the limits hold for each tag's items separately.
    """

    evaluator: Text
    criterion: Annotated[Text | None, OMIT_IF_EMPTY] = None
    choice: Annotated[Text | None, OMIT_IF_EMPTY] = None
    statistic: Annotated[str, AfterValidator(_known_statistic)] = "mean"
    floor: Amount | None = None
    ceiling: Amount | None = None
    max_regression: Amount | None = None
    max_relative_regression: Amount | None = None
    max_new_failures: Annotated[Annotated[StrictInt, Field(ge=0, le=10**9)] | None, OMIT_IF_NONE] = None
    allow_flaky: Annotated[StrictBool, OMIT_IF_EMPTY] = False
    tags: Annotated[tuple[Text, ...], OMIT_IF_EMPTY] = Field((), max_length=100)
    each_tag: Annotated[StrictBool, OMIT_IF_EMPTY] = False
    min_coverage: Share | None = None

    @property
    def part(self) -> str | None:
        return self.criterion or self.choice or (WIN_RATE if self.statistic == WIN_RATE else None)

    @property
    def percent(self) -> float | None:
        return None if self.k or self.statistic == WIN_RATE else percent_of(self.statistic)

    @property
    def k(self) -> int | None:
        return k_of(self.statistic)

    @property
    def counts_passes(self) -> bool:
        """Whether the statistic reads labels, and not values."""
        return self.statistic == "pass_rate" or self.k is not None

    @property
    def has_tags(self) -> bool:
        return self.each_tag or bool(self.tags)

    @property
    def limits(self) -> dict[str, float]:
        names = ("floor", "ceiling", *REGRESSIONS, NEW_FAILURES)
        return {name: limit for name in names if (limit := getattr(self, name)) is not None}

    @model_validator(mode="after")
    def _can_be_met_and_missed(self) -> Self:
        if not self.limits:
            raise ValueError(
                "It has no limit. Give it max_new_failures, a floor, a ceiling or max_regression."
            )
        if self.allow_flaky and self.max_new_failures is None:
            raise Invalid(
                "allow_flaky", "It says what max_new_failures counts. Set that too, or leave this out."
            )
        if self.tags and self.each_tag:
            raise Invalid("tags", "Give either this or each_tag.")
        if self.floor is not None and self.ceiling is not None and self.floor > self.ceiling:
            raise Invalid("floor", f"{self.floor:g} is above the ceiling, {self.ceiling:g}. Swap them.")
        if self.choice and (self.percent is not None or self.k or self.limits.keys() - {"floor", "ceiling"}):
            raise Invalid(
                "choice",
                "A choice has a share, and more of it may be good or bad. Give it only a floor or a ceiling.",
            )
        if self.statistic == WIN_RATE and (
            self.part != WIN_RATE or self.limits.keys() - {"floor", "ceiling"}
        ):
            raise Invalid(
                "statistic",
                "A win rate is already against the baseline. Give it only a floor or a ceiling.",
            )
        if self.percent is not None and self.limits.keys() & REGRESSIONS:
            raise Invalid(
                "statistic", "A regression is measured on mean or pass_rate, or pass^k. Use one of them."
            )
        if (self.percent == 0 and self.ceiling is not None) or (
            self.percent == 100 and self.floor is not None
        ):
            raise Invalid("statistic", "p0 takes only a floor, and p100 only a ceiling.")
        return self


class Gate(Strict):
    """The requirements to meet. One can pass only if `min_coverage` of the trials have a known outcome.

    `on_inconclusive` is the exit code of an inconclusive verdict, or the verdict whose code it takes.
    """

    min_coverage: Share = 1.0
    on_inconclusive: Annotated[Literal["pass", "fail"] | int | None, OMIT_IF_NONE] = None
    requirements: tuple[Requirement, ...] = Field(min_length=1)

    @field_validator("on_inconclusive", mode="before")
    @classmethod
    def _is_an_exit_code(cls, value: object) -> object:
        if value in (None, "pass", "fail") or (type(value) is int and 0 <= value <= 125 and value != 2):
            return value
        raise ValueError("Use pass, fail, or an exit code from 0 to 125 other than 2, which means an error.")

    @property
    def needs_baseline(self) -> bool:
        """Whether it cannot pass without one. `max_new_failures` can: every failure is then new."""
        return any(each.limits.keys() & REGRESSIONS for each in self.requirements)

    @property
    def uses_baseline(self) -> bool:
        return self.needs_baseline or any(
            NEW_FAILURES in each.limits or each.statistic == WIN_RATE for each in self.requirements
        )

    @property
    def names_tags(self) -> bool:
        """Whether its report shows the names of tags that it does not list itself."""
        return any(each.each_tag for each in self.requirements)
