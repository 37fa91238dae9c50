"""A profile's *pace*: the time between the starts of two of its calls, across all workers.

Each 429 lengthens it and each reply shortens it, until there is none. It is never shorter than the profile's
`requests_per_minute` allows.

Providers also send stray 429s, at any rate. So both steps are small, and about ten replies undo one 429: with
large ones, a few strays would take the pace far below the limit. The steps grow only on better evidence.
"""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

MAX_PAUSE_SECONDS = 60
"""A longer Retry-After is an outage. It puts a hold on bulk work, and leaves others free to try."""
MAX_THROTTLES = 20
"""After this many 429s in a row an execution ends as in an outage, before its history grows too long."""
BOOKING_SECONDS = 2
"""A call whose turn is this near waits for it in the worker. Any other goes back in the queue."""

_SLOWER, _MOST_SLOWER = 0.04, 0.5
_FASTER, _MOST_FASTER = 0.004, 0.05
"""What a 429 adds to the interval and what a reply takes off, as shares of it."""
_SHORT_PAUSE_SECONDS = 0.25
_CALM_SECONDS = 15
"""After so long without a 429, the limit is probably far off, and replies count for more and more."""
_HALF_LIFE_SECONDS = 300
_FIRST, _LONGEST, _NEGLIGIBLE = 0.033, 30, 0.01
"""Intervals, as multiples of the setting `retry_seconds`."""
_NEVER = datetime(2000, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Pace:
    interval_seconds: float
    """What the provider's answers have taught, as of the later of the next two."""
    learnt_at: datetime
    """When the latest reply came, or else when pacing began."""
    slowed_at: datetime
    paused_until: datetime
    next_at: datetime
    """The first turn that nobody has booked."""

    @classmethod
    def unlimited(cls, at: datetime) -> "Pace":
        return cls(0, at, _NEVER, _NEVER, at)

    def interval(self, at: datetime, least_seconds: float = 0) -> float:
        """What was learnt fades, so that a profile which is seldom used recovers too."""
        age = max(0, (at - max(self.learnt_at, self.slowed_at)).total_seconds())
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
        pause = retry_after if retry_after <= MAX_PAUSE_SECONDS else 0
        until = max(self.paused_until, at + timedelta(seconds=pause))
        if self.interval_seconds and booked_at < self.slowed_at:
            return replace(self, paused_until=until, next_at=max(self.next_at, until))
        learnt = self.interval(at)
        interval = max(learnt if learnt > _NEGLIGIBLE * unit else _FIRST * unit, least_seconds)
        longer = min(interval * (1 + self._slowing(interval, pause)), _LONGEST * unit)
        next_at = max(until, at + timedelta(seconds=max(longer, least_seconds)))
        return Pace(longer, self.learnt_at, at, until, next_at)

    def _slowing(self, interval: float, pause: float) -> float:
        """A 429 counts for more in a run of them with no reply, or if its pause or its turn is long."""
        turns_refused = max(0, (self.slowed_at - self.learnt_at).total_seconds() / interval - 1)
        turns_paused = max(0, pause - _SHORT_PAUSE_SECONDS) / interval
        return min(_SLOWER + 0.6 * turns_refused + 0.02 * turns_paused + 0.03 * interval, _MOST_SLOWER)

    def answered(self, at: datetime, unit: float) -> "Pace":
        calm = max(1, (at - self.paused_until).total_seconds() / (_CALM_SECONDS * unit))
        shorter = self.interval(at) * (1 - min(_FASTER * calm**2, _MOST_FASTER))
        return replace(self, interval_seconds=shorter if shorter > _NEGLIGIBLE * unit else 0, learnt_at=at)

    def after_outage(self, at: datetime, unit: float) -> "Pace":
        """Starts slowly, so that one reply does not bring the whole backlog down on the provider."""
        return replace(self, interval_seconds=max(self.interval(at), unit), learnt_at=at)
