"""A simulation, with no clock, of an endless queue that is paced against a provider with a rate limit."""

import heapq
import random
from collections import deque
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count

from engine.admission.pace import BOOKING_SECONDS, Pace

_START = datetime(2026, 1, 1, tzinfo=UTC)
_POLL_SECONDS, _SLOTS, _STARTING = 0.25, 160, 32


class PacedProvider:
    """It takes `per_second` calls in any second, and answers a `stray` share of those with a 429 anyway."""

    def __init__(self, per_second, retry_after, stray=0, stray_retry_after=0, seed=0):
        self._retry_after, self._stray, self._stray_retry_after = retry_after, stray, stray_retry_after
        self._recent, self._chance = deque(maxlen=per_second), random.Random(seed)
        self._events, self._order, self._busy = [], count(), 0
        self.at, self.pace = _START, Pace.unlimited(_START)
        self._admit()

    def run(self, seconds):
        """Goes on for so long. Returns the share of the rate that was used, and of calls over the limit."""
        end, self._taken, self._refused = self.at + timedelta(seconds=seconds), 0, 0
        while self.at < end:
            self.at, _, event = heapq.heappop(self._events)
            event()
        return self._taken / seconds / self._recent.maxlen, self._refused / (self._taken + self._refused)

    def _after(self, seconds, event, *arguments):
        due = self.at + timedelta(seconds=seconds)
        heapq.heappush(self._events, (due, next(self._order), partial(event, *arguments)))

    def _admit(self):
        for _ in range(int(min(self.pace.turns_soon(self.at, 0), _SLOTS - self._busy, _STARTING))):
            self._busy += 1
            self._after(self._chance.uniform(0.02, 0.2), self._book)
        self._after(_POLL_SECONDS, self._admit)

    def _book(self, booked_at=None):
        if booked_at and self.pace.honours(booked_at, self.at):
            self._after(self._chance.uniform(0, 0.01), self._call, booked_at)
        elif (seconds := self.pace.seconds_to_turn(self.at)) > BOOKING_SECONDS:
            self._busy -= 1
        else:
            self.pace = self.pace.booked(self.at, 0)
            self._after(seconds, self._book, self.at)

    def _call(self, booked_at):
        if len(self._recent) == self._recent.maxlen and self.at - self._recent[0] < timedelta(seconds=1):
            self._refused += 1
            self._after(0.03, self._throttled, booked_at, self._retry_after)
            return
        self._recent.append(self.at)
        self._taken += 1
        if self._chance.random() < self._stray:
            self._after(0.03, self._throttled, booked_at, self._stray_retry_after)
        else:
            self._after(self._chance.uniform(0.05, 0.5), self._answered)

    def _throttled(self, booked_at, retry_after):
        self._busy -= 1
        self.pace = self.pace.throttled(booked_at, self.at, retry_after, 0, 1)

    def _answered(self):
        self._busy -= 1
        self.pace = self.pace.answered(self.at, 1)
