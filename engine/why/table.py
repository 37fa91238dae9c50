"""The scored results as arrays, and the slices that are worth testing."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from engine.traces.users import USER_ID
from engine.why.contrasts import Codes, Mask, Values
from engine.why.findings import SideFigures
from engine.why.results import CRITERION, MAX_VALUES, MIN_COUNT, RELEASE, SESSION, Results, Slice, shared_keys
from engine.why.search import Members
from engine.why.sentences import Sides

MAX_SLICES = 1000
_BUSY_COUNT, _BUSY_SHARE = 10, 0.01
"""A user with so many results, and such a share of all results, is tried as a slice."""
_LARGE_CLUSTER_SHARE = 0.1


class Table:
    def __init__(self, results: Results) -> None:
        self.results, self.notes = results, list(results.notes)
        rows = results.rows
        values = np.array([row.value for row in rows], float)
        self._scored: Mask = ~np.isnan(values)
        later = np.array([row.later for row in rows], bool)
        self._shared = set() if results.paired else shared_keys(rows)
        self.coverage = Values(self._scored.astype(float), later, self._clusters(), results.paired)
        """Every subject, as 1 if it was scored."""
        scored = self.coverage.among(self._scored)
        self.values = self._on_scale(scored, values[self._scored])
        self._has_run = ~self.mask(results.without_run)
        if missing := int((~self._has_run).sum()):
            self.notes.append(
                f"Results with no stored run, whose release, model and tools are not known: {missing:,}."
            )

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
        inside = self.mask(self.results.slices[part])
        if (known := self.results.known.get(part.attribute)) is not None:
            return Members(inside, self.mask(known))
        return Members(inside, self._has_run if part.is_of_run and self.results.without_run else None)

    def slices(self) -> dict[Slice, Members]:
        """The commonest values of each attribute. Only their sizes choose them, which biases no test."""
        worth = (pair for pair in self.results.slices.items() if self._is_worth_trying(*pair))
        by_attribute = defaultdict[str, list[Slice]](list)
        for part, _ in sorted(worth, key=lambda pair: (-len(pair[1]), pair[0])):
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

    def large_cluster(self) -> Mask | None:
        """The largest session or run, if it is a good part of a side and far larger than the next."""
        clusters, later = self.values.clusters, self.values.later
        if clusters is None or self.results.paired:
            return None
        (largest, size), (_, next_size) = Counter(clusters.tolist()).most_common(2)
        inside = np.equal(clusters, largest)
        share = max(inside[later].mean(), inside[~later].mean())
        return inside if size >= max(_BUSY_COUNT, 2 * next_size) and share >= _LARGE_CLUSTER_SHARE else None

    def _is_worth_trying(self, part: Slice, positions: list[int]) -> bool:
        if part.attribute == CRITERION or not MIN_COUNT <= len(positions) < len(self._scored):
            return False
        if part.is_source and self.results.paired:
            return False
        if part.attribute == SESSION:  # Any other session is one cluster, which no test can use.
            return self.results.rows[positions[0]].cluster in self._shared
        return not part.is_source or len(positions) >= max(_BUSY_COUNT, _BUSY_SHARE * len(self._scored))

    def _is_newly_recorded(self, parts: list[Slice]) -> bool:
        """Whether an attribute's several values are new only because nobody recorded them before."""
        attribute, later = parts[0].attribute, self.coverage.later
        if attribute == RELEASE or attribute.startswith(("step:", "judge:")):
            return False
        if len(parts) < 2 and not parts[0].is_source:
            return False
        having = [
            at for part, own in self.results.slices.items() if part.attribute == attribute for at in own
        ]
        is_classifier = attribute in self.results.known and attribute != USER_ID
        return bool(later[having].all() and (len(having) > 0.9 * later.sum() or is_classifier))

    def _clusters(self) -> Codes | None:
        rows, shared = self.results.rows, self._shared
        if shared:
            self.notes.append("Very many runs share one session key, so they were taken to be independent.")
        codes: dict[str | int, int] = {}
        keys = (((row.run_id if row.cluster in shared else row.cluster) or at) for at, row in enumerate(rows))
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
