"""Reads a pairwise judge's reply, and combines its picks in the two orders.

In the first order the baseline's answer is A, and in the second it is B.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

from pydantic import BeforeValidator

from engine.evaluations.outcomes import ContentReference, Scored
from engine.evaluators.choices import classified
from engine.evaluators.judge import JudgeConfig
from engine.evaluators.pairwise import PairResult
from engine.judge.verdict import ReasonedVerdict, bounded_explanation

PICKS = ("A", "B", "tie")
_RESULTS = {("B", "A"): PairResult.WIN, ("A", "B"): PairResult.LOSS, ("tie", "tie"): PairResult.TIE}


def _spelt_as_offered(pick: object) -> object:
    return next((each for each in PICKS if each.casefold() == str(pick).strip().casefold()), pick)


class Preference(ReasonedVerdict):
    better: Annotated[Literal["A", "B", "tie"] | None, BeforeValidator(_spelt_as_offered)] = None

    def fits(self, judge: JudgeConfig) -> bool:
        return self.better is not None

    def scored(self, judge: JudgeConfig, evidence: Sequence[ContentReference]) -> Scored:
        """The pick in one order alone."""
        return classified((str(self.better),), "")

    def concluded(
        self, judge: JudgeConfig, evidence: Sequence[ContentReference], earlier: Sequence[Mapping[str, float]]
    ) -> Scored:
        [[first]] = earlier
        result = _RESULTS.get((first, str(self.better)), PairResult.ORDER_DEPENDENT)
        said = f"With this answer as A and the baseline's as B: {self.explanation or self.better}"
        return classified((result.value,), bounded_explanation(said))
