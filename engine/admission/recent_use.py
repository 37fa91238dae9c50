"""Who goes first inside one process.

An evaluation is some fifty short queries, and each waits behind whatever else the process is doing. So even
a project that has a slot would be several times slower beside one that keeps the process busy. The busy one
therefore pauses between its steps while a much lighter user is at work.
"""

from dataclasses import dataclass, field

from engine.admission.shares import Party

MAX_PAUSE_SECONDS = 0.25
"""The longest that one step or request makes way."""
_AT_WORK_SECONDS = 0.1
"""A party is at work for so long after each step, which is enough for its next to begin."""
_HALF_LIFE_SECONDS = 5
_BUSY_STEPS = 100
"""A party with fewer recent steps never pauses. It takes about 14 a second to reach this."""
_TIMES_LIGHTER = 4


@dataclass
class RecentUse:
    """Times are seconds on any one clock."""

    _steps: dict[Party, tuple[float, float]] = field(default_factory=dict)
    """How many steps and requests each party has lately begun, and the time of its last."""
    _at_work: set[Party] = field(default_factory=set)

    def note_step(self, party: Party, at: float) -> None:
        self._steps[party] = self._recent_steps(party, at) + 1, at
        if not party.is_bulk:
            self._at_work.add(party)

    def seconds_to_pause(self, party: Party, at: float) -> float:
        """How long until no much lighter party is at work. Nobody pauses for bulk work."""
        left = {each: self._steps[each][1] + _AT_WORK_SECONDS - at for each in self._at_work}
        self._at_work = {each for each, seconds in left.items() if seconds > 0}
        if (own := self._recent_steps(party, at)) < _BUSY_STEPS:
            return 0
        lighter = (each for each in self._at_work if _TIMES_LIGHTER * self._recent_steps(each, at) < own)
        return max((left[each] for each in lighter), default=0)

    def _recent_steps(self, party: Party, at: float) -> float:
        steps, last = self._steps.get(party, (0, at))
        return steps * float(0.5 ** ((at - last) / _HALF_LIFE_SECONDS))
