"""Who may start next: how slots, processor time and each profile's pace are shared.

Nobody is given a fixed share. Each may take slots only in proportion to those that are still free, so one
that is alone gets most of them, several get equal parts, and some are left for a newcomer.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from engine.admission.tickets import HAS_SLOT, Rank, Stage, admitted_stage

STARTING_FOR = timedelta(seconds=1)
"""One that takes longer to start is probably waiting for its subject, and no longer holds others back."""
ACTIVE_FOR = timedelta(seconds=10)
"""How long after its last start a party still counts as using the workers."""
_STARTING_ALONE, _STARTING_IN_COMPANY = 32, 2
"""How many evaluations one party may have starting, for each worker."""
_TIMES_FREE = 4
"""One project may hold this many times the free slots on one profile, and twice that on all."""
_NEVER = datetime.min.replace(tzinfo=UTC)


class Party(NamedTuple):
    """A project's bulk work, or the rest of its work."""

    project_id: str
    is_bulk: bool


class Lane(NamedTuple):
    """The tickets that are served strictly in order of arrival."""

    project_id: str
    profile: str
    rank: int

    @property
    def party(self) -> Party:
        return Party(self.project_id, self.rank == Rank.BULK)


class TicketCount(NamedTuple):
    lane: Lane
    stage: Stage
    tickets: int
    just_admitted: int
    """How many of them were admitted within `STARTING_FOR`."""


class Capacity(NamedTuple):
    workers: int
    slots: int


@dataclass
class Shares:
    """The queue at one moment. Admitting changes it, so that each decision counts those before it."""

    capacity: Capacity
    calls_at_once: Mapping[str, int]
    """By profile, for those that have a limit."""
    turns_soon: Mapping[str, float]
    """By profile, for those that are paced."""
    last_served: dict[Party, datetime]
    """For each party that is active."""
    at: datetime
    queued: Counter[Lane] = field(default_factory=Counter)
    _held: Counter[tuple[str | None, str | None]] = field(default_factory=Counter)
    """Slots by project and profile. None stands for all of them."""
    _starting: Counter[Party | str] = field(default_factory=Counter)
    """By party, and by profile."""

    def add(self, counts: Iterable[TicketCount]) -> "Shares":
        for lane, stage, tickets, just_admitted in counts:
            if stage is Stage.QUEUED:
                self.queued[lane] += tickets
            elif stage in HAS_SLOT:
                self._hold(lane, tickets, just_admitted if stage is Stage.STARTING else 0)
        return self

    def admit_newcomer(self, lane: Lane) -> bool:
        """Admits one that is not in the queue, if that overtakes nobody with a better claim."""
        is_behind = any(
            other.profile == lane.profile and (other == lane or other.rank < lane.rank)
            for other in +self.queued
        )
        if is_behind or not self._has_room(lane):
            self.queued[lane] += 1
            return False
        self._admit(lane)
        return True

    def admit_queued(self) -> Counter[Lane]:
        """Returns how many to admit from each lane: by rank, and within a rank to each project in turn."""
        admitted: Counter[Lane] = Counter()
        while ready := [lane for lane in +self.queued if self._has_room(lane)]:
            lane = min(ready, key=self._precedence)
            self._admit(lane)
            self.queued[lane] -= 1
            admitted[lane] += 1
        return admitted

    def _precedence(self, lane: Lane) -> tuple[int, datetime, int]:
        return lane.rank, self.last_served.get(lane.party, _NEVER), self._held[lane.project_id, lane.profile]

    def _has_room(self, lane: Lane) -> bool:
        project, profile, held = lane.project_id, lane.profile, self._held
        free = self.capacity.slots - held[None, None]
        return (
            held[project, profile] < _TIMES_FREE * free
            and max(held[project, None], held[None, profile]) < 2 * _TIMES_FREE * free
            and held[None, profile] < self.calls_at_once.get(profile, math.inf)
            and self._starting[profile] < self.turns_soon.get(profile, math.inf)
            and self._starting[lane.party] < self._most_starting(lane.party)
        )

    def _most_starting(self, party: Party) -> int:
        """A project's callers do not make way for its own bulk work."""
        others = self.last_served.keys() - {party, Party(party.project_id, is_bulk=True)}
        return self.capacity.workers * (_STARTING_IN_COMPANY if others else _STARTING_ALONE)

    def _admit(self, lane: Lane) -> None:
        self._hold(lane, 1, int(admitted_stage(lane.profile) is Stage.STARTING))
        self.at += timedelta(microseconds=1)
        self.last_served[lane.party] = self.at

    def _hold(self, lane: Lane, slots: int, starting: int) -> None:
        for project in (lane.project_id, None):
            for profile in (lane.profile, None):
                self._held[project, profile] += slots
        self._starting.update({lane.party: starting, lane.profile: starting})
