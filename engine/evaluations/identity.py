"""The ids of an evaluation's executions, and the input that its workflow is started with.

An *evaluation* is one version scoring one subject. Asking again after an outcome with no score starts
another *execution* of it, in a workflow of its own. Scoring a subject anew raises its *generation*, and
makes a new evaluation.
"""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

WORKFLOW_TYPE = "Evaluation"
WAKE_SIGNAL = "wake"
STATE_ATTRIBUTE = "JuratState"
SEARCH_ATTRIBUTES = ("JuratProject", "JuratEvaluator", "JuratVersion", "JuratSubject", STATE_ATTRIBUTE)
"""Temporal keyword attributes, in the order of `EvaluationInput.search_values`."""


class Origin(StrEnum):
    ON_DEMAND = "on_demand"
    SAMPLING = "sampling"
    BACKFILL = "backfill"
    EXPERIMENT = "experiment"
    TRIAL = "trial"
    """A draft, tried on chosen runs. It enters no list of results and no summary."""
    SIMULATION = "simulation"
    """One message of an experiment's simulated user. It enters none either."""
    JOB = "job"
    """A job's request to a model, or its draft tried on a subject. Only the job's report shows its result."""

    @property
    def is_bulk(self) -> bool:
        """Whether it is one of many, so that nobody waits for this one evaluation."""
        return self not in (Origin.ON_DEMAND, Origin.TRIAL)


UNLISTED = (Origin.TRIAL, Origin.SIMULATION, Origin.JOB)
"""The origins whose evaluations give no results."""


def workflow_id_of(evaluation_id: str, execution: int) -> str:
    return f"evaluation-{evaluation_id}" + (f"-{execution}" if execution > 1 else "")


@dataclass(frozen=True)
class Execution:
    evaluation_id: str
    number: int

    @property
    def workflow_id(self) -> str:
        return workflow_id_of(self.evaluation_id, self.number)


@dataclass(frozen=True)
class EvaluationInput:
    """A workflow's input. Its limits are fixed at the start, so a changed setting cannot break replay."""

    execution: Execution
    project: str
    evaluator_id: str
    version: int
    subject: str
    judged: bool
    """Its kind `uses_model`, so the workflow runs the judge loop."""
    origin: Origin
    seconds: float
    """The working time that the evaluation may use."""
    seconds_are_own_cap: bool
    """Whether `seconds` is the judge's own `timeout_seconds`, and not the server's timeout."""
    subject_seconds: float
    calls_check: bool = False
    """Its kind calls out to a user's function, which may take all of the working time."""
    due_at: datetime | None = None
    """The workflow sleeps until then."""
    slow_to_score: bool = False
    """It runs a user's expression, schema or pattern, which may take seconds or wait behind others."""
    detached: bool = False
    """It was asked for on demand, but nobody holds a request open for it."""

    @property
    def priority(self) -> int:
        """The Temporal priority. A lower number is served first."""
        return 4 if self.origin.is_bulk else 2 if self.detached else 1

    @property
    def fairness_key(self) -> str:
        """A cluster that has fairness on serves projects in turn. It takes 64 bytes."""
        return self.project[:64]

    @property
    def search_values(self) -> dict[str, str]:
        state = "scheduled" if self.due_at else "running"
        values = (self.project, self.evaluator_id, str(self.version), self.subject, state)
        return dict(zip(SEARCH_ATTRIBUTES, values, strict=True))
