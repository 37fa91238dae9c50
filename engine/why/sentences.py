"""Puts findings into plain sentences."""

from dataclasses import dataclass

from engine.experiments.formatting import number
from engine.money import COST_UNIT, dollars
from engine.why.findings import Finding, Kind, SideFigures
from engine.why.results import EVIDENCE_CUT, JUDGE_VERSION, Measure, Slice, describe

Sides = tuple[SideFigures, SideFigures]

_SCORING = {
    Kind.JUDGE: "the judge",
    Kind.COVERAGE: "the share that was scored",
    Kind.EVIDENCE_CUT: "the share with cut evidence",
}


def percent(share: float | None) -> str:
    return "-" if share is None else number(share, percent=True)


@dataclass(frozen=True)
class Wording:
    measure: Measure
    paired: bool

    def amount(self, value: float | None) -> str:
        if value is None or self.measure.is_share:
            return percent(value)
        if self.measure.unit == COST_UNIT:
            return str(dollars(round(value)))
        return f"{number(value)} {self.measure.unit or ''}".rstrip()

    def moved(self, sides: Sides) -> str:
        """Such as "fell from 90.0% to 60.0%"."""
        before, after = (side.mean or 0 for side in sides)
        verb = "fell" if after < before else "rose"
        return f"{verb} {self.from_to(sides)}" if after != before else f"stayed at {self.amount(after)}"

    def went(self, sides: Sides) -> str:
        """The same, for a move that may be chance."""
        return self.moved(sides) if sides[0].mean == sides[1].mean else f"went {self.from_to(sides)}"

    def from_to(self, sides: Sides) -> str:
        return f"from {self.amount(sides[0].mean)} to {self.amount(sides[1].mean)}"

    def of_slice(self, kind: Kind, part: Slice, own: Sides, others: Sides, shifted: bool) -> str:
        name, subjects = self.measure.name, self.measure.subjects
        shares = f"from {percent(own[0].share)} to {percent(own[1].share)} of {subjects}"
        if kind is Kind.CHANGED:
            also = f" It also went {shares}." if shifted else ""
            rest = f"for other {subjects} it {self.went(others)}"
            return f"With {part}, the {name} {self.moved(own)}, while {rest}.{also}"
        if kind is Kind.REPLACED:
            other = "differs between the experiments" if self.paired else "changed at that time"
            return f"{part} went {shares}, so its effect cannot be told from anything else that {other}."
        side = int(_clarity(own[1], others[1]) >= _clarity(own[0], others[0]))
        gap = (
            f"their {name} {'is' if side else 'was'} {self.amount(own[side].mean)}, against "
            f"{self.amount(others[side].mean)} for the others"
        )
        if part.is_source:
            return f"{str(part).capitalize()} went {shares}, and {gap}."
        if kind is Kind.NEW:
            return f"{part} is new: {percent(own[1].share)} of {subjects} now have it, and {gap}."
        way = "to" if (own[1].share or 0) > (own[0].share or 0) else "away from"
        return f"Traffic moved {way} {part}, {shares}, and {gap}."

    def of_judge(self, part: Slice, own: Sides, others: Sides) -> str:
        shares = f"{percent(own[1].share)} of results, against {percent(own[0].share)} before"
        if part.attribute == EVIDENCE_CUT:
            said = f"The judge's evidence was cut for {shares}."
        else:
            judge = "Version" if part.attribute == JUDGE_VERSION else "The model"
            said = f"The judge changed. {judge} {part.value} gave {shares}."
        if not (own[1].count and others[1].count):
            return said
        return (
            f"{said} Their {self.measure.name} is {self.amount(own[1].mean)}, against "
            f"{self.amount(others[1].mean)} for the others."
        )

    def too_little(self, whole: Sides) -> str:
        names = ("the baseline", "the experiment") if self.paired else ("the earlier window", "this window")
        if empty := [name for name, side in zip(names, whole, strict=True) if not side.count]:
            return f"There is nothing to compare, as there are no results in {' or in '.join(empty)}."
        return (
            f"There is too little data: {whole[0].count:,} before and {whole[1].count:,} after, and each "
            f"side needs results from at least five {'items' if self.paired else 'sessions or runs'}."
        )

    def summary(self, whole: Sides, changed: bool, slices: list[Finding], scoring: list[Finding]) -> str:
        said = f"The {self.measure.name} {self.moved(whole)}"
        if not changed and whole[0].mean != whole[1].mean:
            said = f"The {self.measure.name} went {self.from_to(whole)}, which may be chance"
        named = [each for each in slices if each.kind is not Kind.CRITERION]
        if named and changed and not accounts_for(named[0], whole):
            said += f", and no slice accounts for that, but {_clause(named[0])}"
        elif named:
            said += f"{', and' if changed else ', but'} {_clause(named[0])}"
        else:
            said += f", and no slice of the {self.measure.subjects} stands out"
            said += f", but the criterion {slices[0].value} does" if slices else ""
        if not scoring:
            return f"{said}."
        what = " and ".join(dict.fromkeys(_SCORING[each.kind] for each in scoring))
        return f"{said}; {what} changed, so the two figures may not be comparable."


def accounts_for(finding: Finding, whole: Sides) -> bool:
    """A slice that moved against the whole is worth telling of, but it explains nothing."""
    return (finding.effect or 0) * ((whole[1].mean or 0) - (whole[0].mean or 0)) >= 0


def _clarity(own: SideFigures, others: SideFigures) -> float:
    """How well one side shows the gap between a slice and the others."""
    return min(own.count, others.count) * ((own.mean or 0) - (others.mean or 0)) ** 2


def _clause(finding: Finding) -> str:
    part = describe(finding.name, finding.value)
    grew = (finding.after.share or 0) > (finding.before.share or 0)
    side = "lower" if ((finding.effect or 0) < 0) == grew else "higher"
    match finding.kind:
        case Kind.CHANGED:
            return f"it {'fell' if (finding.effect or 0) < 0 else 'rose'} most with {part}"
        case Kind.NEW:
            return f"it is {side} with {part}, {'who' if finding.name == 'user' else 'which'} is new"
        case Kind.REPLACED:
            return f"{part} {'came' if grew else 'went'} with the change, which does not prove it the cause"
        case _:
            return f"traffic moved {'to' if grew else 'away from'} {part}, where it is {side}"
