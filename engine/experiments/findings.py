"""A *finding* is the verdict on one limit of a gate."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Literal

from engine.experiments.formatting import coverage_text
from engine.experiments.limits import Limit
from engine.experiments.scorecard import MissingScore
from engine.experiments.values import Coverage
from engine.statistics.claims import ClaimResult
from engine.statistics.intervals import Interval
from engine.validation import OMIT_IF_EMPTY, OMIT_IF_NONE

About = Literal["suite", "population"]


@dataclass(frozen=True, slots=True)
class LimitResult:
    """The verdict on one limit, named like "pass_rate floor 0.8". `limit` and `reason` hold no user text.

    `about` is "suite" if the limit judges these items alone, and "population" if it takes them as a sample.
    `interval` is the one that decided; for a percentile, it is of the share of values within the limit.
    If the verdict is inconclusive, `exit_code` is what the gate makes of that. `more_items` is then set if a
    larger dataset is the remedy, and `incomplete` if scores or a baseline are missing.
    """

    evaluator: str
    limit: str
    verdict: ClaimResult
    reason: str
    coverage: Coverage
    interval: Interval | None = None
    more_items: int | None = None
    baseline_coverage: Coverage | None = None
    about: About = "population"
    tag: Annotated[str | None, OMIT_IF_NONE] = None
    incomplete: Annotated[bool, OMIT_IF_EMPTY] = False
    exit_code: Annotated[int | None, OMIT_IF_NONE] = None

    @property
    def name(self) -> str:
        """The evaluator, and the tag if there is one. It is users' text."""
        return self.evaluator if self.tag is None else f"{self.evaluator} [{self.tag}]"

    @property
    def about_text(self) -> str:
        return "this suite" if self.about == "suite" else "the population"

    def decided(self, verdict: ClaimResult, reason: str) -> "LimitResult":
        """The finding of a limit that had all that it needs, whether or not that was enough."""
        return replace(self, verdict=verdict, reason=reason, incomplete=False)


def undecided(limit: Limit, about: About, reason: str = "") -> LimitResult:
    """Every finding begins as this, so that only a test that was made can turn CI green."""
    return LimitResult(
        limit.scores.name,
        limit.name,
        ClaimResult.INCONCLUSIVE,
        reason,
        limit.coverage,
        baseline_coverage=limit.baseline_coverage,
        about=about,
        tag=limit.tag,
        incomplete=True,
    )


def always_crashed(limit: Limit, about: About) -> LimitResult | None:
    if limit.coverage.gaps.keys() != {MissingScore.CRASHED} or limit.coverage.measured:
        return None
    return undecided(limit, about).decided(ClaimResult.FAIL, "The target crashed on every item. Repair it.")


def coverage_obstacle(limit: Limit) -> str | None:
    if limit.coverage.share >= limit.min_coverage:
        return None
    found = coverage_text(limit.coverage)
    if limit.coverage.repetitions > 1:
        found = f"{math.floor(limit.coverage.share * 100)}% of the answers have an outcome, with {found}"
    return (
        f"Only {found}, and the gate needs {limit.min_coverage * 100:g}% coverage. "
        "Score the rest, or lower min_coverage."
    )
