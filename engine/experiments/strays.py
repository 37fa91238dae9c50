"""Tells whether a stray holds steps that belong to an answer, by when and where it ran.

A *stray* is a run that the target began on its own, as a thread does that lacks the trace context.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from engine.traces.runs import Run


@dataclass(frozen=True)
class Suspects:
    """The runs that may hold steps of an experiment's answers."""

    runs: Collection[Run] = ()
    by_key: bool = False
    """They came with the experiment's key. Otherwise they are fragments, which anyone may have sent."""
    too_many: bool = False
    """Not all were read, so no answer is known to be whole."""

    def beside(self, own: Iterable[Run]) -> list[str]:
        """The ids of those that ran at the same time as one of the target's own runs."""
        found = (each.run_id for run in own for each in self.runs if self._is_beside(each, run))
        return list(dict.fromkeys(found))

    def may_hold_steps_of(self, own: Collection[Run]) -> bool:
        return bool(own) and (self.too_many or bool(self.beside(own)))

    def _is_beside(self, suspect: Run, run: Run) -> bool:
        if not self.by_key and (suspect.service, suspect.environment) != (run.service, run.environment):
            return False
        is_timed = suspect.start_ns and run.start_ns
        return not is_timed or (suspect.start_ns <= run.end_ns and run.start_ns <= suspect.end_ns)
