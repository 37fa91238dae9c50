"""An evaluation as it is stored, and the request that makes one."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from engine.evaluations.identity import EvaluationInput, Execution, Origin
from engine.evaluations.outcomes import UNFINISHED, Outcome, Scored, State
from engine.evaluations.provenance import Provenance
from engine.evaluations.reasons import reason_for
from engine.evaluations.subjects import SubjectKind, SubjectName
from engine.evaluators.versions import Version
from engine.options import Options
from engine.text import canonical_json, digest


@dataclass(frozen=True, slots=True)
class Request:
    version: Version
    subject: SubjectName
    origin: Origin
    job_id: str | None = None
    """The backfill, experiment or job that asks."""
    narrowed: bool = False
    """The caller's key lacks `content:read`, so the judge is shown no content."""
    item_run_id: str | None = None
    """For a dataset item, the run that answered it."""
    batched: bool = False
    due_at: datetime | None = None
    """When a request with a delay may be scored."""

    def evaluation_id(self, generation: int = 1) -> str:
        """Derives the id from version, subject and generation, so the same request finds the same row."""
        version, subject = self.version, self.subject
        identity = [version.project_id, version.evaluator_id, version.version, subject.kind, subject.ref]
        return digest(canonical_json([*identity, generation]))[:32]


@dataclass(frozen=True, slots=True)
class ExecutionResult:
    """The outcome of one execution, and the record of what produced it."""

    outcome: Outcome
    provenance: Provenance
    subject_revision: int | None = None


@dataclass(frozen=True, slots=True)
class Evaluation:
    serial: int
    evaluation_id: str
    project_id: str
    evaluator_id: str
    version: int
    subject_kind: SubjectKind
    subject_ref: str
    generation: int
    run_id: str | None
    origin: Origin
    job_id: str | None
    narrowed: bool
    superseded: bool
    """A later generation has a full result."""
    executions: int
    workflow_id: str
    state: State
    outcome: Outcome | None
    provenance: Provenance | None
    subject_revision: int | None
    cancel_requested: bool
    wake_wanted: bool
    created_at: datetime
    started_at: datetime
    """When the latest execution started."""
    finished_at: datetime | None
    check_at: datetime | None
    """When the reconciler next looks at it."""
    batched: bool = False
    """Its model calls go in Message Batches."""
    due_at: datetime | None = None
    """When its latest execution is or was due, if that was asked for with a delay."""

    @property
    def subject(self) -> SubjectName:
        return SubjectName(self.subject_kind, self.subject_ref)

    @property
    def execution(self) -> Execution:
        return Execution(self.evaluation_id, self.executions)

    @property
    def unfinished(self) -> bool:
        return self.state in UNFINISHED

    @property
    def reason(self) -> str | None:
        """Why it has ended without a score, and what to do about it."""
        return None if self.outcome is None or isinstance(self.outcome, Scored) else reason_for(self.outcome)

    def workflow_input(self, version: Version, project_name: str, options: Options) -> EvaluationInput:
        seconds = options.evaluation_timeout_seconds
        own = version.judge.timeout_seconds if version.config.uses_model else seconds
        return EvaluationInput(
            execution=self.execution,
            project=project_name,
            evaluator_id=self.evaluator_id,
            version=self.version,
            subject=self.subject.safe_ref,
            judged=version.config.uses_model,
            origin=self.origin,
            seconds=min(own, seconds),
            seconds_are_own_cap=own < seconds and "timeout_seconds" not in version.definition.from_server,
            subject_seconds=options.subject_timeout_seconds,
            calls_check=version.config.calls_out and not version.config.uses_model,
            due_at=self.due_at,
            slow_to_score=version.config.is_slow_to_score,
        )


def current_result(generations: Sequence[Evaluation], narrowed: bool = False) -> Evaluation | None:
    """Picks, from a subject's evaluations in newest-first order, the result that answers a request."""
    scored = [evaluation for evaluation in generations if evaluation.state is State.SCORED]
    return next((e for e in scored if not e.superseded and (narrowed or not e.narrowed)), None)
