"""The scored results as arrays, and the slices that are worth testing."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from engine.why.contrasts import Codes, Mask, Values
from engine.why.findings import SideFigures
from engine.why.results import CRITERION, MAX_VALUES, MIN_COUNT, RELEASE, Results, Slice, shared_keys
from engine.why.search import Members
from engine.why.sentences import Sides

MAX_SLICES = 1000


class Table:
    def __init__(self, results: Results) -> None:
        self.results, self.notes = results, list(results.notes)
        rows = results.rows
        values = np.array([row.value for row in rows], float)
        self._scored: Mask = ~np.isnan(values)
        later = np.array([row.later for row in rows], bool)
        self.coverage = Values(self._scored.astype(float), later, self._clusters(), results.paired)
        """Every subject, as 1 if it was scored."""
        scored = self.coverage.among(self._scored)
        self.values = self._on_scale(scored, values[self._scored])

    def scales(self) -> list[Values]:
        """A measurement's logarithms too, since doubling every value adds most to the slowest slice."""
        numbers = self.values.values
        if self.results.measure.is_bounded or numbers.min() < 0 or not numbers.any():
            return [self.values]
        return [self.values, self._on_scale(self.values, np.log(numbers + numbers.mean() / 100))]

    def mask(self, positions: Sequence[int]) -> Mask:
        inside = np.zeros(len(self._scored), bool)
        inside[positions] = True
        return inside[self._scored]

    def members(self, part: Slice) -> Members:
        known = self.results.known.get(part.attribute)
        return Members(self.mask(self.results.slices[part]), None if known is None else self.mask(known))

    def slices(self) -> dict[Slice, Members]:
        """The commonest values of each attribute. Only their sizes choose them, which biases no test."""
        by_size = sorted(self.results.slices.items(), key=lambda pair: (-len(pair[1]), pair[0]))
        by_attribute = defaultdict[str, list[Slice]](list)
        for part, positions in by_size:
            if part.attribute != CRITERION and MIN_COUNT <= len(positions) < len(self._scored):
                by_attribute[part.attribute].append(part)
        ranked: list[tuple[int, Slice]] = []
        for attribute, parts in sorted(by_attribute.items()):
            if self._is_newly_recorded(parts):
                self.notes.append(f"{attribute} was not tried, as no earlier result has it.")
                continue
            if len(parts) > MAX_VALUES:
                self.notes.append(f"Only the {MAX_VALUES} commonest values of {attribute} were tried.")
            ranked += enumerate(parts[:MAX_VALUES])
        if len(ranked) > MAX_SLICES:
            self.notes.append(f"Only the commonest {MAX_SLICES:,} slices were tried.")
        return {part: self.members(part) for _, part in sorted(ranked)[:MAX_SLICES]}

    def sides(self, inside: Mask | None = None, known: Mask | None = None) -> Sides:
        return sides_of(self.values, inside, known)

    def _is_newly_recorded(self, parts: list[Slice]) -> bool:
        """Whether an attribute's several values are new only because nobody recorded them before."""
        attribute, later = parts[0].attribute, self.coverage.later
        if len(parts) < 2 or attribute == RELEASE or attribute.startswith(("step:", "judge:")):
            return False
        having = [
            at for part, own in self.results.slices.items() if part.attribute == attribute for at in own
        ]
        return bool(
            later[having].all() and (len(having) > 0.9 * later.sum() or attribute in self.results.known)
        )

    def _clusters(self) -> Codes | None:
        rows = self.results.rows
        shared = set() if self.results.paired else shared_keys(rows)
        if shared:
            self.notes.append("Very many runs share one session key, so they were taken to be independent.")
        codes: dict[str | int, int] = {}
        keys = (
            at if row.cluster is None or row.cluster in shared else row.cluster for at, row in enumerate(rows)
        )
        clusters = np.array([codes.setdefault(key, len(codes)) for key in keys], np.intp)
        return clusters if len(codes) < len(rows) else None

    def _on_scale(self, like: Values, numbers: np.typing.NDArray[np.float64]) -> Values:
        spread = 1.0 if self.results.measure.is_share or not len(numbers) else 2 * float(numbers.std()) or 1.0
        return Values(numbers, like.later, like.clusters, like.paired, spread)


def sides_of(values: Values, inside: Mask | None = None, known: Mask | None = None) -> Sides:
    def figures(side: Mask) -> SideFigures:
        side = side if known is None else side & known
        own = values.values[side if inside is None else side & inside]
        share = len(own) / int(side.sum()) if side.any() else None
        return SideFigures(len(own), float(own.mean()) if len(own) else None, share)

    return figures(~values.later), figures(values.later)
