"""An *experiment* gives each item of one dataset version to a *target*, and scores what comes back.

The *runner* is whoever calls the target. The server never does: it is sent the answers.
"""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Annotated

from engine.datasets.versions import DatasetVersion
from engine.experiments.gate import Gate
from engine.monitoring.summaries import Part
from engine.validation import OMIT_IF_EMPTY

WORKFLOW_TYPE = "Experiment"
TARGET_KEY_PREFIX = "target of "
"""Begins the name of the key that an experiment issues for its target's traces."""
MAX_EVALUATORS = 20
MAX_REPETITIONS = 100
MAX_ANSWERS = 1_000_000


class ExperimentState(StrEnum):
    RUNNING = "running"
    FINISHED = "finished"
    CANCELLED = "cancelled"
    FAILED = "failed"


FAILURE_REASON = (
    "A step of this experiment kept failing with an error of Jurat's own. The worker's log says where. "
    "Its outputs and scores are kept, and `jurat experiments resume` carries on from where it stopped."
)


@dataclass(frozen=True, slots=True)
class PinnedEvaluator:
    evaluator_id: str
    version: int
    digest: str
    unit: str | None
    reads_run: bool
    choices: Annotated[tuple[str, ...], OMIT_IF_EMPTY] = ()
    criteria: Annotated[tuple[Part, ...], OMIT_IF_EMPTY] = ()
    """Set for a judge that has several."""
    pairwise: Annotated[bool, OMIT_IF_EMPTY] = False


@dataclass(frozen=True)
class ExperimentKey:
    """Identifies an experiment. It is the input of the experiment's workflow."""

    project_id: str
    experiment_id: str

    @property
    def workflow_id(self) -> str:
        return f"experiment-{self.project_id}-{self.experiment_id}"


@dataclass(frozen=True, slots=True)
class Experiment:
    dataset: DatasetVersion
    serial: int
    project_id: str
    experiment_id: str
    evaluators: tuple[PinnedEvaluator, ...]
    repetitions: int
    keep_outputs: bool
    trace_wait_seconds: float
    gate: Gate | None
    baseline_name: str | None
    """The experiment that it is compared with, or that its baseline file came from."""
    baseline_is_file: bool
    state: ExperimentState
    closed: bool
    """The runner has said that no more answers will come."""
    untraced: int
    """How many answers were scored without the run that an evaluator wanted."""
    target_key_id: str | None
    created_at: datetime
    finished_at: datetime | None
    due_at: datetime | None
    """When its workflow should next have processed it."""
    batch: bool = False
    """Its judges' calls go in Message Batches."""
    shuffle_seed: str | None = None
    """Set if it may stop early. It gives the random order in which the items are asked and counted."""
    stopped_early: bool = False
    simulator: PinnedEvaluator | None = None
    """The version that plays its items' simulated users. None if no item has one."""
    outputs_expire: bool = False
    """It keeps its outputs by the project's setting, and so only as long as retention keeps content."""

    @property
    def simulator_digest(self) -> str | None:
        return self.simulator.digest if self.simulator else None

    @property
    def key(self) -> ExperimentKey:
        return ExperimentKey(self.project_id, self.experiment_id)

    def backlog_of(self, evaluator_id: str) -> str:
        """Names the backlog of answers that one of its judges is not done with."""
        return f"{self.key.workflow_id}/{evaluator_id}"

    @property
    def backlogs(self) -> list[str]:
        return [self.backlog_of(each.evaluator_id) for each in self.evaluators]

    @property
    def expected_answers(self) -> int:
        return self.dataset.item_count * self.repetitions

    @property
    def is_pairwise(self) -> bool:
        return any(each.pairwise for each in self.evaluators)

    @property
    def reads_runs(self) -> bool:
        return any(each.reads_run for each in self.evaluators)
