"""Sorts an experiment's answers by what became of their traces."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True)
class ArrivedRun:
    revision: int
    received_at: datetime
    step_count: int
    has_root: bool
    sampled: bool
    """It came as ordinary traffic, and a rule selected it."""


@dataclass(frozen=True, slots=True)
class AnswerTrace:
    runs: Sequence[ArrivedRun | None]
    """The run of each turn, as it is now."""
    is_named: bool
    """Every turn names a run."""
    was_read: bool
    """It was scored with its runs."""
    is_incomplete: bool
    answered_at: datetime
    scored_revision: int | None
    """The sum of its runs' revisions when it was scored."""


@dataclass(slots=True)
class TraceFacts:
    """What became of the traces of an experiment's answers. The first ten count answers."""

    arrived: int = 0
    """Some span of it has come."""
    unnamed: int = 0
    absent: int = 0
    """No run of it has arrived, even now."""
    absent_turn: int = 0
    """Some of its turns' runs have arrived, and some have not."""
    incomplete: int = 0
    late: int = 0
    grown: int = 0
    """More spans came after it was scored."""
    without_steps: int = 0
    without_root: int = 0
    sampled: int = 0
    seconds_late: float = 0
    """The longest time from an answer to the last span of its late run."""
    had_key: bool = False
    """The target is a command: only that is given a key."""
    strays: int = 0
    """Runs that the target began on its own. Without a key, they are only likely to be its own."""
    strays_sampled: int = 0
    stray_example: str | None = None

    @property
    def lacking(self) -> int:
        return self.absent + self.absent_turn

    def count(self, answer: AnswerTrace) -> None:
        here = [run for run in answer.runs if run]
        self.arrived += bool(here)
        self.sampled += any(run.sampled for run in here)
        with_steps = {bool(run.step_count) for run in here}
        if answer.is_incomplete:
            self.incomplete += 1
        elif not answer.is_named:
            self.unnamed += 1
        elif not here:
            self.absent += 1
        elif len(here) < len(answer.runs):
            self.absent_turn += 1
        elif not answer.was_read and len(with_steps) == 1:
            self.late += 1
            delay = max(run.received_at for run in here) - answer.answered_at
            self.seconds_late = max(self.seconds_late, delay.total_seconds())
        else:
            self.without_steps += False in with_steps
            self.without_root += any(run.step_count and not run.has_root for run in here)
            if answer.scored_revision is not None:
                self.grown += sum(run.revision for run in here) > answer.scored_revision
