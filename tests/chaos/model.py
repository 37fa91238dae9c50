"""A model that throttles, fails, hangs and talks nonsense, by a seed, quoting planted content."""

import random
import re
import threading
from collections import Counter, deque

from tests.support.scripted_model import replies

PLANTED = "planted-7f3a9c"
_CASE = re.compile(r"case-\d+")
_FAULTS = (
    (0.06, replies.error(429, f"Too many requests about {PLANTED}", retry_after=0.2)),
    (0.04, replies.error(529, f"Overloaded by {PLANTED}")),
    (0.02, replies.drop()),
    (0.01, replies.hang()),
    (0.03, replies.text(f"I think {PLANTED} deserves a 1.")),
    (0.02, replies.raw(f"<html>{PLANTED}</html>", "text/html")),
    (0.02, replies.verdict({"grounded": 7}, PLANTED)),
)


def case_of(text):
    return _CASE.search(text)[0]


class UnreliableModel:
    def __init__(self, seed):
        self._seed, self._lock = seed, threading.Lock()
        self.calls = Counter()
        """By case."""

    def __call__(self, call):
        case = case_of(call.first_message)
        with self._lock:
            self.calls[case] += 1
            chance = random.Random(f"{self._seed} {case} {self.calls[case]}")
        draw = chance.random()
        for share, fault in _FAULTS:
            if (draw := draw - share) < 0:
                return fault
        if "What does the customer want?" in call.system:
            return replies.classification("delivery", explanation=f"It said {PLANTED}.")
        tools = [tool["name"] for tool in call.body.get("tools", [])]
        if tools and not call.tool_results:
            reply = replies.tool_use(*((name, {"query": f"{PLANTED} {case}"}) for name in tools))
        else:
            reply = replies.verdict({"grounded": round(chance.random(), 2)}, f"It said {PLANTED}.")
        return reply.after(chance.uniform(0, 0.5))


class RateLimitedModel(UnreliableModel):
    """It also refuses any call beyond `per_second` in the last second."""

    def __init__(self, seed, per_second):
        super().__init__(seed)
        self._admitted, self.refused = deque(maxlen=per_second), 0

    def __call__(self, call):
        with self._lock:
            if len(self._admitted) == self._admitted.maxlen and call.received_at - self._admitted[0] < 1:
                self.refused += 1
                return replies.error(429, f"Slow down about {PLANTED}", retry_after=1)
            self._admitted.append(call.received_at)
        return super().__call__(call)
