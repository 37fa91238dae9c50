"""Finds the slices that explain a change.

A slice can explain one in three ways. It *changed* more than the other results did. Or *traffic* moved to it
or from it, and it scores differently from the others. Or it *replaced* all else, and then nothing can tell it
from the passing of time.

The strongest slice is taken first. Each of the others must then hold up without that slice's results, so one
that only overlaps the cause drops out.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from engine.traces.step_values import MODEL, TOOL_ERROR
from engine.why.contrasts import Contrast, Mask, Values
from engine.why.findings import Kind
from engine.why.results import RELEASE, Slice

# The chance of a false finding, by kind of test. The four add up to 5%.
SLICE_LEVEL = 0.035
TRAFFIC_LEVEL = 0.0025
CHANGE_LEVEL = 0.01
CHECK_LEVEL = 0.0025
MAX_FINDINGS = 5

_AGAINST_THE_WHOLE = 0.1
"""The part of `SLICE_LEVEL` that is kept for a slice that moved one way while the whole moved the other."""
_PLAIN_LEVEL = 0.05
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Members:
    inside: Mask
    known: Mask | None = None
    """The results that could have been in the slice. None for all of them."""


@dataclass(frozen=True)
class Cause:
    part: Slice
    kind: Kind
    p_value: float
    effect: float
    """How far it moved the overall mean."""
    strength: float = 0.0
    """The spread among results that it accounts for. Of two slices with one effect, the smaller has more."""
    overlaps: list[Slice] = field(default_factory=list)


class Search:
    def __init__(self, scales: list[Values], slices: Mapping[Slice, Members]) -> None:
        """`scales` has the values, and may have their logarithms. A slice must stand out on each."""
        self._scales, self._slices = scales, slices
        self.change = scales[0].change()
        self.rest = np.ones(len(scales[0].values), bool)
        """The results that are in no slice that `causes` found."""
        self._tried = max(len(slices), 1)
        shifts = {part: self._shift(part) for part in slices}
        self.shifted = {
            part: shift for part, shift in shifts.items() if shift.p_value < TRAFFIC_LEVEL / self._tried
        }

    def causes(self) -> list[Cause]:
        found: list[Cause] = []
        linked: list[Cause] = []
        candidates = self._without_mirrors([cause for part in self._slices if (cause := self._test(part))])
        symptoms = {cause.part for cause in candidates if self._is_symptom(cause)}
        while candidates and len(found) < MAX_FINDINGS:
            best = max(candidates, key=lambda cause: (cause.part not in symptoms, *_rank(cause)))
            self.rest = self.rest & ~self._slices[best.part].inside
            retested = [(each, self._test(each.part)) for each in candidates if each is not best]
            gone = [old for old, new in retested if not new and self._overlap(best.part, old.part)]
            linked += [each for each in gone if _is_chain(best.part, each.part, symptoms)]
            found.append(replace(best, overlaps=[each.part for each in gone if each not in linked]))
            candidates = [new for _, new in retested if new]
        whole = self.change.estimate
        found.sort(key=lambda cause: (cause.part in symptoms, cause.effect * whole < 0, -abs(cause.effect)))
        found += linked
        return (found + self._replacements({cause.part.attribute for cause in found}))[:MAX_FINDINGS]

    def _is_symptom(self, cause: Cause) -> bool:
        """Whether the slice only restates the score, as failed runs do for a check that the run completed."""
        if cause.part.attribute != TOOL_ERROR or cause.kind is not Kind.TRAFFIC:
            return cause.part.attribute == "status"
        correlation = np.corrcoef(self._slices[cause.part].inside, self._scales[0].values)[0, 1]
        return abs(float(correlation)) > _NEARLY_ALL

    def _test(self, part: Slice) -> Cause | None:
        members = self._slices[part]
        kept = self.rest if members.known is None else self.rest & members.known
        scales = self._scales if kept.all() else [each.among(kept) for each in self._scales]
        inside = members.inside[kept]
        cause = self._changed(part, scales, inside) or self._traffic(part, scales, inside)
        return cause and replace(cause, effect=cause.effect * self.rest[self._scales[0].later].mean())

    def _changed(self, part: Slice, scales: list[Values], inside: Mask) -> Cause | None:
        values = scales[0]
        extra = values.extra_change(inside)
        weight = 1 - _AGAINST_THE_WHOLE if extra.estimate * self.change.estimate > 0 else _AGAINST_THE_WHOLE
        level = 2 * weight * SLICE_LEVEL / self._tried
        if extra.p_value >= level:
            return None
        # A slice that stood still while the others moved did not change.
        if not _agrees(values.among(inside).change(), extra, level):
            return None
        if not all(_agrees(each.extra_change(inside), extra, level) for each in scales[1:]):
            return None
        share = float(inside[values.later].mean())
        return _cause(part, Kind.CHANGED, extra.p_value, share * extra.estimate, share)

    def _traffic(self, part: Slice, scales: list[Values], inside: Mask) -> Cause | None:
        if part not in self.shifted:
            return None
        values = scales[0]
        shift = values.change_in_share(inside)
        if shift.p_value >= TRAFFIC_LEVEL / self._tried:
            return None
        gaps = [values.among(side).gap(inside[side]) for side in (~values.later, values.later)]
        gap = min(gaps, key=lambda each: each.p_value)
        effect = shift.estimate * gap.estimate
        level = TRAFFIC_LEVEL / len(self.shifted) / max(sum(each.is_tested for each in gaps), 1)
        if gap.p_value >= level or effect * self.change.estimate <= 0:
            return None
        before, after = float(inside[~values.later].mean()), float(inside[values.later].mean())
        extra = values.extra_change(inside)
        if gaps[0].p_value > _PLAIN_LEVEL and _agrees(extra, self.change, CHANGE_LEVEL):
            # It grew, but it was no different from the others before, so traffic is not to blame.
            return _cause(part, Kind.CHANGED, extra.p_value, after * extra.estimate, after)
        kind = Kind.TRAFFIC if before else Kind.NEW
        return _cause(part, kind, max(shift.p_value, gap.p_value), effect, max(before, after))

    def _replacements(self, named: set[str]) -> list[Cause]:
        """For each attribute, the value that came to be on nearly every result, or else that ceased to be."""
        if self.change.p_value >= CHANGE_LEVEL:
            return []
        found: dict[str, Cause] = {}
        for part, shift in sorted(self.shifted.items(), key=lambda pair: pair[1].estimate < 0):
            if part.is_source or part.attribute in named or abs(shift.estimate) < 2 * _NEARLY_ALL - 1:
                continue
            cause = Cause(part, Kind.REPLACED, self.change.p_value, self.change.estimate)
            if not self._changed_without(part):
                found.setdefault(part.attribute, cause)
        return sorted(found.values(), key=lambda cause: cause.part.attribute != RELEASE)

    def _changed_without(self, part: Slice) -> bool:
        outside = self._scales[0].among(~self._slices[part].inside)
        return _agrees(outside.change(), self.change, _PLAIN_LEVEL)

    def _shift(self, part: Slice) -> Contrast:
        members, values = self._slices[part], self._scales[0]
        if members.known is None:
            return values.change_in_share(members.inside)
        return values.among(members.known).change_in_share(members.inside[members.known])

    def _without_mirrors(self, causes: list[Cause]) -> list[Cause]:
        """Where an attribute has two values, "less of one" only repeats "more of the other"."""
        moved = [each.part for each in causes if each.kind is not Kind.CHANGED]
        grown = [part for part in moved if self.shifted[part].estimate > 0]
        mirrors = {
            part
            for part in set(moved) - set(grown)
            for other in grown
            if other.attribute == part.attribute
            and self.shifted[other].estimate > -_NEARLY_ALL * self.shifted[part].estimate
        }
        return [cause for cause in causes if cause.part not in mirrors]

    def _overlap(self, one: Slice, other: Slice) -> bool:
        """Whether most of the later results of either slice are in the other."""
        first, second = (self._slices[part].inside & self._scales[0].later for part in (one, other))
        return bool((first & second).sum() > min(first.sum(), second.sum()) / 2)


def _rank(cause: Cause) -> tuple[float, ...]:
    """Of slices with the very same results, the likelier cause comes first, and the others overlap it."""
    likelier = (cause.part.attribute == name for name in (RELEASE, TOOL_ERROR, MODEL))
    return (float(f"{cause.strength:.9g}"), cause.part.is_of_judge, *likelier, not cause.part.is_source)


def _is_chain(named: Slice, other: Slice, symptoms: set[Slice]) -> bool:
    """Whether one may have caused the other's tool errors. Neither is then a mere overlap."""
    if named.attribute == TOOL_ERROR:
        return other.attribute == RELEASE
    return other.attribute == TOOL_ERROR and (other in symptoms or named.attribute == RELEASE)


def _agrees(contrast: Contrast, other: Contrast, level: float) -> bool:
    return contrast.p_value < level and contrast.estimate * other.estimate > 0


def _cause(part: Slice, kind: Kind, p_value: float, effect: float, share: float) -> Cause:
    # The floor keeps a slice that ended up with all of the traffic from counting for nothing.
    return Cause(part, kind, p_value, effect, effect**2 * max(1 - share, 1 - _NEARLY_ALL) / share)
