"""A profile's *pace*: the time between the starts of two of its calls, across all workers.

A 429 lengthens it by half, and each reply shortens it by a twentieth, until there is none. It is never
shorter than the profile's `requests_per_minute` allows.
"""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

MAX_PAUSE_SECONDS = 60
"""A longer Retry-After is an outage. It puts a hold on bulk work, and leaves others free to try."""
MAX_THROTTLES = 20
"""After this many 429s in a row an execution ends as in an outage, before its history grows too long."""
BOOKING_SECONDS = 2
"""A call whose turn is this near waits for it in the worker. Any other goes back in the queue."""

_SLOWER, _FASTER = 1.5, 0.95
_HALF_LIFE_SECONDS = 300
_FIRST, _LONGEST, _NEGLIGIBLE = 0.1, 30, 0.01
"""Intervals, as multiples of the setting `retry_seconds`."""


@dataclass(frozen=True)
class Pace:
    interval_seconds: float
    """What the provider's answers have taught, as of `learnt_at`."""
    learnt_at: datetime
    slowed_at: datetime
    paused_until: datetime
    next_at: datetime
    """The first turn that nobody has booked."""

    @classmethod
    def unlimited(cls, at: datetime) -> "Pace":
        return cls(0, at, at, at, at)

    def interval(self, at: datetime, least_seconds: float = 0) -> float:
        """What was learnt fades, so that a profile which is seldom used recovers too."""
        age = max(0, (at - self.learnt_at).total_seconds())
        return max(least_seconds, self.interval_seconds * float(0.5 ** (age / _HALF_LIFE_SECONDS)))

    def seconds_to_turn(self, at: datetime) -> float:
        return max(0, (self.next_at - at).total_seconds())

    def turns_soon(self, at: datetime, least_seconds: float) -> float:
        """How many calls could start within half of `BOOKING_SECONDS`. The rest is left as a margin."""
        if (seconds := BOOKING_SECONDS / 2 - self.seconds_to_turn(at)) < 0:
            return 0
        return 1 + seconds // max(self.interval(at, least_seconds), 1e-6)

    def booked(self, at: datetime, least_seconds: float) -> "Pace":
        return replace(
            self, next_at=max(at, self.next_at) + timedelta(seconds=self.interval(at, least_seconds))
        )

    def honours(self, booked_at: datetime, at: datetime) -> bool:
        """Whether a turn that was booked then is still good."""
        return self.slowed_at <= booked_at and self.paused_until <= at

    def throttled(
        self, booked_at: datetime, at: datetime, retry_after: float, least_seconds: float, unit: float
    ) -> "Pace":
        """Takes in a 429. Calls that were already on their way when it last slowed do not slow it again."""
        pause = timedelta(seconds=retry_after if retry_after <= MAX_PAUSE_SECONDS else 0)
        until = max(self.paused_until, at + pause)
        if self.interval_seconds and booked_at < self.slowed_at:
            return replace(self, paused_until=until, next_at=max(self.next_at, until))
        longer = min(max(self.interval(at, least_seconds) * _SLOWER, _FIRST * unit), _LONGEST * unit)
        return Pace(longer, at, at, until, max(until, at + timedelta(seconds=max(longer, least_seconds))))

    def answered(self, at: datetime, unit: float) -> "Pace":
        shorter = self.interval(at) * _FASTER
        return replace(self, interval_seconds=shorter if shorter > _NEGLIGIBLE * unit else 0, learnt_at=at)

    def after_outage(self, at: datetime, unit: float) -> "Pace":
        """Starts slowly, so that one reply does not bring the whole backlog down on the provider."""
        return replace(self, interval_seconds=max(self.interval(at), unit), learnt_at=at)
