"""Decides which of a metric's random labels form a random sample of what one version has scored.

A metric's subjects stand in one shuffled *order*, and each of its review queues draws from the front. Any
front part of the order is a random sample of a version's subjects, whichever queue labelled them. A *gap* is
a subject in that part that nobody has answered. It widens the interval, as a skip does.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import Enum, auto

from engine.calibration.agreement import Confusion
from engine.calibration.correction import MIN_LABELS

MAX_GAP_SHARE = 0.2
MAX_SEEN_SHARE = 0.25
MIN_EVENNESS = 0.9
MAX_ADDED_SHARE = 0.05
MAX_GROUP_SIZE = 2


@dataclass(frozen=True, slots=True)
class Overlap:
    """What a version has scored of the subjects that another version's queue could draw."""

    subjects: int
    scored: int
    drawn: int
    drawn_scored: int
    requested: int
    """Those of `drawn_scored` that were scored on request after their draw, as by `jurat labels score`."""
    requested_last: bool
    """Whether the version had scored all its other subjects among these by then."""
    seen: int
    """Those of `drawn` that the version was tuned on."""
    group_size: float = 1
    """If the version was drafted from that queue's labels, how many of them a session or run has.

    A draft takes whole sessions. If those are large, the labels that it leaves are from too few of them.
    """


class Order(Enum):
    SHARED = auto()
    WITHOUT_REQUESTED = auto()
    """The order is shared, but the subjects that were scored only for their labels have no place in it."""
    RESHUFFLED = auto()
    """The version's subjects depend on what that queue drew, so its order is not random for them."""


def order_for(overlap: Overlap) -> Order:
    if overlap.seen > MAX_SEEN_SHARE * overlap.drawn or overlap.group_size > MAX_GROUP_SIZE:
        return Order.RESHUFFLED
    even = overlap.scored * overlap.drawn >= MIN_EVENNESS * overlap.drawn_scored * overlap.subjects
    if even or not overlap.requested:
        return Order.SHARED
    if overlap.requested_last and overlap.requested <= MAX_ADDED_SHARE * overlap.scored:
        return Order.WITHOUT_REQUESTED
    return Order.RESHUFFLED


@dataclass(frozen=True, slots=True)
class Place:
    """One subject in the order, with the version's verdict and what reviewers made of it."""

    judge_passed: bool
    scored_at: datetime
    reviewer_passed: bool | None = None
    skipped: bool = False
    drawn_at: datetime | None = None
    """When the version's own queue drew it. None if it did not, or if another queue has the answer."""
    seen: bool = False
    """The version was tuned on its label."""

    @property
    def has_label(self) -> bool:
        return self.reviewer_passed is not None and not self.seen

    @property
    def is_gap(self) -> bool:
        return self.reviewer_passed is None and not (self.skipped or self.seen)

    @property
    def is_reused(self) -> bool:
        return self.has_label and not self.drawn_at


@dataclass(frozen=True, slots=True)
class RandomSample:
    labels: Confusion
    unknown: tuple[bool, ...]
    """The verdicts on the sample's subjects that have no usable label."""
    passed_over: int
    gaps: int
    reused: int
    reviewed_at: datetime | None
    """The last draw of the version's own that has a label."""
    covers_all: bool
    """Whether the subjects scored since then have their share of the sample too."""

    @property
    def size(self) -> int:
        return sum(self.labels.counts)


def random_sample(order: Sequence[Place]) -> RandomSample:
    """Picks the sample. It looks at which subjects have a label, and never at what a label says."""
    own = [place.drawn_at for place in order if place.drawn_at and place.has_label]
    reviewed_at, in_order = max(own, default=None), _drawn_in_order(order)
    reach = max((index + 1 for index in in_order if order[index].has_label), default=0)
    # The rate assumes that the judge errs alike on what it scored after its own review. Another version's
    # review earns no such trust, and the draws that filled its gaps are no sample without it.
    trusted = len(own) >= MIN_LABELS or not any(place.is_reused for place in order[:reach])
    front = _front(order, after=reach if trusted else 0, own_too=not trusted)
    end = max(front, reach if trusted else 0)

    labelled, passed_over, gaps, seen = [], [], [], []
    for index, place in enumerate(order):
        if index >= end and not (place.drawn_at and (trusted or index not in in_order)):
            continue
        if place.has_label:
            labelled.append(place)
        elif place.seen:
            seen.append(place)
        elif place.skipped or (place.drawn_at and _left_open(place, index < reach, reviewed_at)):
            passed_over.append(place)
        elif index < front:
            gaps.append(place)
    return RandomSample(
        labels=Confusion.from_pairs((bool(p.reviewer_passed), p.judge_passed) for p in labelled),
        unknown=tuple(place.judge_passed for place in (*passed_over, *gaps, *seen)),
        passed_over=len(passed_over),
        gaps=len(gaps),
        reused=sum(place.is_reused for place in labelled),
        reviewed_at=reviewed_at,
        covers_all=front > 0,
    )


def labels_needed(order: Sequence[Place], at: datetime) -> int:
    """How many more draws must be labelled for a corrected rate. Filling a gap can bring in other labels."""
    places, size = list(order), random_sample(order).size
    if not any(place.is_reused for place in places):
        return max(MIN_LABELS - size, 0)
    given = 0
    for index, place in enumerate(order):
        if size < MIN_LABELS and place.is_gap:
            places[index] = replace(place, reviewer_passed=True, drawn_at=at)
            given, size = given + 1, random_sample(places).size
    return given + max(MIN_LABELS - size, 0)


def _drawn_in_order(order: Sequence[Place]) -> set[int]:
    """The version's own draws that passed no subject which was there to be drawn. Any other came from a
    shuffle of its own, so it is random, but says nothing of the places before it."""
    found, waiting_since = set(), None
    for index, place in enumerate(order):
        if place.drawn_at and (waiting_since is None or place.drawn_at < waiting_since):
            found.add(index)
        elif place.is_gap and not place.drawn_at:
            waiting_since = min(waiting_since or place.scored_at, place.scored_at)
    return found


def _front(order: Sequence[Place], after: int, own_too: bool) -> int:
    """The length of the longest front part that has few gaps and ends on another queue's answer, or 0."""
    length = gaps = 0
    for count, place in enumerate(order, 1):
        gaps += place.is_gap
        answered = (place.reviewer_passed is not None or place.skipped) and (own_too or not place.drawn_at)
        if answered and count > after and gaps <= MAX_GAP_SHARE * count:
            length = count
    return length


def _left_open(place: Place, before_an_answer: bool, reviewed_at: datetime | None) -> bool:
    """Whether a later draw was labelled. Draws that were made together follow each other in the order."""
    if not (place.drawn_at and reviewed_at):
        return False
    return place.drawn_at < reviewed_at or (place.drawn_at == reviewed_at and before_an_answer)
