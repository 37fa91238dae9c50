"""A *record* is one span or log record, kept as the protobuf bytes that were received."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple


class Signal(StrEnum):
    TRACES = "traces"
    LOGS = "logs"


class Record(NamedTuple):
    """A tuple, since a backfill builds and pickles millions, and a frozen dataclass is slow at both."""

    run_id: str
    record_id: str
    """A span's id, or a digest of a log record, which has no id. `losses` has a third form."""
    signal: Signal
    resource: bytes
    scope: bytes
    payload: bytes

    @property
    def size(self) -> int:
        return len(self.resource) + len(self.scope) + len(self.payload)


@dataclass(frozen=True, slots=True)
class Rejection:
    """A record that was left out. Neither field quotes it, since it may hold content."""

    place: str
    reason: str


@dataclass
class Batch:
    """The records decoded from one request or file, and those that were rejected."""

    records: list[Record] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)
    parts: int = 0
    """The attributes, events and links that came as protobuf."""
    lost: list[Record] = field(default_factory=list)
    """A placeholder for each rejected record whose run is known."""

    def extend(self, part: "Batch", place: str) -> None:
        """Adds `part`. `place` says where it lies in the request or file, for error messages."""
        self.records += part.records
        self.lost += part.lost
        self.parts += part.parts
        self.rejections += [
            Rejection(f"{place} {each.place}".strip(), each.reason) for each in part.rejections
        ]


class UnreadableTraces(ValueError):
    """A whole request or file cannot be read. The message says where and why, and quotes none of it."""


class TooLarge(UnreadableTraces):
    pass


def summarise(rejections: list[Rejection]) -> str:
    """Each reason once, with how many records it covers and the place of the first."""
    counts = Counter(rejection.reason for rejection in rejections)
    places = {rejection.reason: rejection.place for rejection in reversed(rejections)}
    return "; ".join(
        f"{places[reason]}{f' and {count - 1} more' if count > 1 else ''}: {reason}"
        for reason, count in counts.most_common(5)
    )
