"""Decides whether a case failed again when it was put to today's agent."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum


class Reproduced(StrEnum):
    YES = "reproduced"
    NO = "passed"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Attempt:
    """One repetition: the labels that its evaluators gave, and why each of the others gave none."""

    labels: Sequence[str] = ()
    missing: Sequence[str] = ()


@dataclass(frozen=True)
class Reproduction:
    outcome: Reproduced
    failed: int
    passed: int
    repetitions: int
    detail: str


def reproduction(attempts: Sequence[Attempt]) -> Reproduction:
    """One failure reproduces a case. It has passed only if every evaluator passed every repetition."""
    failed = sum("fail" in each.labels for each in attempts)
    others = [each for each in attempts if "fail" not in each.labels]
    untold = [each for each in others if each.missing or "pass" not in each.labels]
    passed, count = len(others) - len(untold), len(attempts)
    parts = [f"{word} {n} of {count}" for word, n in (("failed", failed), ("passed", passed)) if n]
    if untold:
        reasons = dict.fromkeys(why for each in untold for why in each.missing or ["no pass or fail"])
        parts.append(f"{len(untold)} of {count} could not be told: {'; '.join(reasons)}")
    outcome = Reproduced.YES if failed else Reproduced.UNKNOWN if untold else Reproduced.NO
    return Reproduction(outcome, failed, passed, count, ", ".join(parts))
