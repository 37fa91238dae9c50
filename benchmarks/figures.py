"""A *figure* is one printed measurement. One that has a target says whether it was met."""

import operator
import statistics
from dataclasses import dataclass

_HOLDS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    detail: str = ""
    target: tuple[str, float] | None = None

    def __str__(self):
        verdict = wanted = ""
        if self.target:
            relation, bound = self.target
            verdict, wanted = (
                "met" if _HOLDS[relation](self.value, bound) else "MISSED",
                f"{relation} {bound:g}",
            )
        return f"  {self.name:58} {self.value:10,.2f}  {wanted:14} {verdict:6} {self.detail}".rstrip()


def ratio(name, own, reference, unit, target=None):
    return Figure(name, own / reference, f"{own:,.1f} against {reference:,.1f} {unit}", target)


def p95(values):
    return statistics.quantiles(values, n=20, method="inclusive")[-1]
