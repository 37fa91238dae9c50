"""An *answer* is the result of giving one item to the target once: an output and its run, or a crash."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Self

from pydantic import Field, JsonValue, StrictBool, model_validator

from engine.datasets.items import MAX_ID_CHARS, MAX_ITEM_BYTES
from engine.evaluations.outcomes import CONTENT_ERASED, SIMULATOR, Unmeasured
from engine.evaluations.simulator_faults import CAUSES, may_pass
from engine.evaluations.subjects import SubjectKind, SubjectName
from engine.experiments.experiment import MAX_REPETITIONS
from engine.experiments.turns import ItemTurn, Turns
from engine.text import Text, canonical_json, require_storable
from engine.validation import Invalid, Strict


class Crash(StrEnum):
    ERROR = "error"
    TIMEOUT = "timeout"
    TOO_LARGE = "output_too_large"


class AnswerStage(StrEnum):
    WAITING = "waiting"
    """It waits for its run to settle, or for its turn to be scored."""
    JUDGING = "judging"
    """The free evaluators have scored it, and a judge is not done with it."""
    RESUMABLE = "resumable"
    """A judge left it unscored for a reason that may pass. Its output is kept for a resume.

    If the simulator left it so, a resume withdraws it, and its item is asked again.
    """
    ENDED = "ended"
    CRASHED = "crashed"


class NewAnswer(Strict):
    item_id: Annotated[Text, Field(max_length=MAX_ID_CHARS)]
    repetition: int = Field(1, ge=1, le=MAX_REPETITIONS)
    output: JsonValue = None
    run_id: str | None = Field(None, pattern=r"^[0-9a-f]{32}$")
    crash: Crash | None = None
    turns: Turns = ()
    """A conversation's turns. The last one has the answer's `output` and `run_id`, unless it crashed."""
    simulator_fault: str | None = None
    """The `fault` that the simulator's route gave, if that cut the conversation short or kept it unasked."""
    trace_incomplete: StrictBool = False
    """The runner saw steps of the agent that its trace lacks. It is then scored as if it had no trace."""

    @property
    def turn_run_ids(self) -> tuple[str | None, ...]:
        """The run of each turn, and then that of a turn which crashed."""
        crashed = [self.run_id] if self.crash and self.turns else []
        return (*(turn.run_id for turn in self.turns), *crashed)

    @property
    def run_ids(self) -> set[str]:
        return {run_id for run_id in (self.run_id, *self.turn_run_ids) if run_id}

    @model_validator(mode="after")
    def _agrees_with_its_turns(self) -> Self:
        if self.simulator_fault is not None and (self.crash or self.simulator_fault not in CAUSES):
            raise Invalid(
                "simulator_fault", "Give the `fault` that the simulator's route gave, and no crash."
            )
        last = self.turns[-1] if self.turns and not self.crash else self
        if (self.output, self.run_id) != (last.output, last.run_id):
            raise Invalid("turns", "The answer's output and run_id must be those of its last turn.")
        return self

    @model_validator(mode="after")
    def _can_be_stored(self) -> Self:
        if self.output is None and self.run_id is None and not (self.crash or self.simulator_fault):
            raise Invalid("output", "Give at least one of output, run_id and crash.")
        require_storable(self.output, "output")
        if (size := output_bytes(self.output)) > MAX_ITEM_BYTES:
            raise Invalid("output", f"It takes {size:,} bytes, over the limit of {MAX_ITEM_BYTES:,}.")
        return self


@dataclass(frozen=True, slots=True)
class Answer:
    serial: int
    item_id: str
    repetition: int
    subject_ref: str
    stage: AnswerStage
    crash: Crash | None
    run_id: str | None
    narrowed: bool
    """It names a run from outside the experiment, and its sender's key may not read content."""
    trace_incomplete: bool
    answered_at: datetime
    output: JsonValue
    turns: tuple[ItemTurn, ...] | None = None
    turn_run_ids: tuple[str | None, ...] | None = None
    """They stay when the turns are deleted."""
    unmeasured: Unmeasured | None = None
    """What every evaluator gives it, because its conversation did not take place in full."""

    @property
    def run_ids(self) -> tuple[str | None, ...]:
        return self.turn_run_ids or (self.run_id,)

    @property
    def erased(self) -> bool:
        return self.unmeasured == Unmeasured((CONTENT_ERASED,))

    @property
    def subject(self) -> SubjectName:
        return SubjectName(SubjectKind.DATASET_ITEM, self.subject_ref)


def may_be_asked_again(unmeasured: Unmeasured | None) -> bool:
    return bool(unmeasured and unmeasured.missing[0] == SIMULATOR and may_pass(unmeasured.missing[1]))


def output_bytes(output: JsonValue) -> int:
    return len(canonical_json(output).encode())


def item_ref(experiment_id: str, item_id: str, repetition: int) -> str:
    return f"{experiment_id}/{item_id}/{repetition}"


def split_item_ref(ref: str) -> tuple[str, str, int]:
    """Splits a reference into experiment id, item id and repetition. Only the item id may hold a slash."""
    experiment_id, _, rest = ref.partition("/")
    item_id, _, repetition = rest.rpartition("/")
    return experiment_id, item_id, int(repetition)
