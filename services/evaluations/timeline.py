"""Turning an evaluation workflow's events into a *timeline* of its activities and waits."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal, TypeVar

from pydantic import BaseModel, computed_field
from temporalio.api.common.v1 import Payload
from temporalio.api.enums.v1 import PendingActivityState, TimeoutType, WorkflowTaskFailedCause
from temporalio.api.failure.v1 import Failure
from temporalio.api.history.v1 import HistoryEvent
from temporalio.converter import DataConverter

from activities.contracts import evaluation as activities
from activities.contracts.evaluation import ApprovalStatus, PlannedCall, StepInput, StepResult
from clients.temporal import RecordedHistory
from engine.evaluations.identity import EvaluationInput
from engine.evaluations.outcomes import Failed, OverBudget, Unscored
from engine.judge.tools import CallOutcome

Value = TypeVar("Value")

_LOADING = (activities.load_and_score.__name__, activities.load_subject.__name__)
"""These are given the subject's own limit. Other activities are given the working time that is left."""
_APPROVING = (activities.open_approvals.__name__, activities.read_approvals.__name__)
_JUDGING = activities.judge_turn.__name__
_LOCAL_STEP = "core_local_activity"
"""The name of the marker that Temporal's SDK records for a local activity."""
_CODE_FAILURES = (
    WorkflowTaskFailedCause.WORKFLOW_TASK_FAILED_CAUSE_NON_DETERMINISTIC_ERROR,
    WorkflowTaskFailedCause.WORKFLOW_TASK_FAILED_CAUSE_WORKFLOW_WORKER_UNHANDLED_FAILURE,
)
_TOOL_OUTCOMES = {
    "ran": "ran",
    "failed": "failed",
    "refused": "refused by Jurat, so not run",
    "rejected": "rejected by a person, so not run",
}
_ENDINGS = {
    "workflow_execution_canceled": "Cancelled",
    "workflow_execution_terminated": "Terminated in Temporal",
    "workflow_execution_timed_out": "Timed out in Temporal",
    "workflow_execution_failed": "The workflow failed",
}


class TimelineEntry(BaseModel):
    kind: Literal["step", "wait", "event"]
    summary: str
    started_at: datetime
    ended_at: datetime | None = None
    """Null while it goes on."""
    detail: str | None = None
    attempts: int | None = None
    """Above 1 if a worker died or the database was away. A model call is retried as a further turn."""
    last_failure: str | None = None
    queued_seconds: float | None = None
    """How long it waited until its last attempt began."""
    seconds_left: float | None = None
    """The working time that was left after it."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def seconds(self) -> float | None:
        return round((self.ended_at - self.started_at).total_seconds(), 3) if self.ended_at else None


class Timeline:
    def __init__(self, recorded: RecordedHistory, compares_answers: bool = False) -> None:
        self._compares_answers = compares_answers
        first, *rest = recorded.events
        evaluation = _decode(
            first.workflow_execution_started_event_attributes.input.payloads, EvaluationInput
        )
        self.seconds_allowed = self.seconds_left = evaluation.seconds
        self.entries: list[TimelineEntry] = []
        self.tool_outcomes: list[CallOutcome] = []
        self._open: dict[int, TimelineEntry] = {}
        self._scheduled: dict[int, tuple[str, float | None]] = {}
        """Each activity's name, and the working time that it began with, unless it is bookkeeping."""
        self._backing_off = False
        self._task_reached = _time(first)
        """When the latest workflow task began, or its latest local step ended."""
        self._add_event(first, f"Started ({evaluation.origin})")
        self._open[0] = self._add(first, "wait", "Wait for a worker")
        for event in rest:
            self._read(event)
        self._read_pending(recorded)

    def _read(self, event: HistoryEvent) -> None:
        field = event.WhichOneof("attributes") or ""
        name, attributes = field.removesuffix("_event_attributes"), getattr(event, field, None)
        if attributes is None:
            return
        match name:
            case "workflow_task_started":
                self._task_reached = _time(event)
                if 0 in self._open:
                    self._close(event, 0)
            case "workflow_task_timed_out" if (
                attributes.timeout_type == TimeoutType.TIMEOUT_TYPE_START_TO_CLOSE
            ):
                self._add_event(event, "A worker was lost; the steps that it had not reported run again")
            case "marker_recorded" if attributes.marker_name == _LOCAL_STEP:
                self._read_local_step(event)
            case "workflow_task_failed" if attributes.cause in _CODE_FAILURES:
                self._add_event(event, "A worker could not run the workflow's code; its log says why")
            case "timer_started":
                self._begin_wait(event)
            case "timer_fired" | "timer_canceled":
                self._close(event, attributes.started_event_id, "woken" if name == "timer_canceled" else None)
            case "workflow_execution_completed":
                self._end(event, f"Ended as {_decode(attributes.result.payloads, str)}")
            case "workflow_execution_cancel_requested":
                self._add_event(event, "Asked to cancel")
            case _ if name in _ENDINGS:
                self._end(event, _ENDINGS[name])
            case _:
                self._read_activity(event, name)

    def _read_activity(self, event: HistoryEvent, name: str) -> None:
        attributes = getattr(event, f"{name}_event_attributes")
        match name:
            case "activity_task_scheduled":
                self._begin_activity(event)
            case "activity_task_started":
                entry = self._open[attributes.scheduled_event_id]
                entry.attempts, entry.last_failure = attributes.attempt, _failure(attributes.last_failure)
                entry.queued_seconds = max(0, round((_time(event) - entry.started_at).total_seconds(), 3))
            case "activity_task_completed":
                key = attributes.scheduled_event_id
                self._close(event, key, self._apply_result(key, attributes.result.payloads))
            case "activity_task_failed" | "activity_task_timed_out":
                self._close(event, attributes.scheduled_event_id, f"gave up: {_failure(attributes.failure)}")
            case "activity_task_canceled":
                self._deduct_unreported(event, attributes.scheduled_event_id)
                self._close(event, attributes.scheduled_event_id, "cancelled")

    def _begin_activity(self, event: HistoryEvent) -> None:
        attributes = event.activity_task_scheduled_event_attributes
        name = attributes.activity_type.name
        is_timed = "seconds_left" in _decode(attributes.input.payloads, dict)
        if is_timed and name not in _LOADING:
            self.seconds_left = _decode(attributes.input.payloads, StepInput).seconds_left
        self._scheduled[event.event_id] = (name, self.seconds_left if is_timed else None)
        self._backing_off = False
        self._open[event.event_id] = self._add(event, "step", _summary(event) or name)

    def _read_local_step(self, event: HistoryEvent) -> None:
        """A marker is written when its workflow task ends. It holds the step's own end, but no input."""
        marker, key = event.marker_recorded_event_attributes, event.event_id
        step = _decode(marker.details["data"].payloads, dict)
        name, began = step["activity_type"], self._task_reached
        self._scheduled[key], self._backing_off = (name, self.seconds_left), False
        entry = self._open[key] = self._add(event, "step", _summary(event) or name)
        if marker.failure.HasField("canceled_failure_info"):
            self._close(event, key, "cancelled")
        elif marker.HasField("failure"):
            entry.last_failure = _failure(
                marker.failure.cause if marker.failure.HasField("cause") else marker.failure
            )
            self._close(event, key, f"{entry.last_failure}, so it is tried again")
        else:
            self._close(event, key, self._apply_result(key, marker.details["result"].payloads))
        if ended := step.get("complete_time"):
            at = datetime.fromtimestamp(ended["seconds"] + ended["nanos"] / 1e9, UTC)
            self._task_reached = min(max(began, at), _time(event))
        entry.started_at, entry.ended_at = began, self._task_reached
        entry.attempts, entry.queued_seconds = 1, 0

    def _begin_wait(self, event: HistoryEvent) -> None:
        if self._backing_off:
            pause = event.timer_started_event_attributes.start_to_fire_timeout.ToTimedelta()
            self.seconds_left = round(self.seconds_left - pause.total_seconds(), 3)
        self._open[event.event_id] = self._add(event, "wait", _summary(event) or "Wait")

    def _apply_result(self, key: int, payloads: Sequence[Payload]) -> str | None:
        """Deducts an activity's time from what is left, and describes its result."""
        name, began_with = self._scheduled[key]
        if name in _APPROVING:
            decisions = _decode(payloads, ApprovalStatus)
            pending = f"{len(decisions.pending)} pending" if decisions.pending else "all decided"
            return _describe_halt(decisions.halt) if decisions.halt else pending
        if name == activities.record_outcome.__name__:
            return _decode(payloads, str)
        if began_with is None:
            return None
        result = _decode(payloads, StepResult)
        self._deduct(began_with, result.seconds_used)
        self._backing_off = name == _JUDGING and result.pause_seconds > 0
        if result.tool_outcome:
            self.tool_outcomes.append(result.tool_outcome)
        if result.part_read and self._compares_answers:  # The judge loop takes that order as a part.
            return "judged the first order"
        return _describe_result(name, result)

    def _deduct_unreported(self, event: HistoryEvent, key: int) -> None:
        """A cancelled activity does not report its time, so it is taken from when its last attempt began."""
        entry, (_, began_with) = self._open[key], self._scheduled[key]
        if began_with is not None and entry.queued_seconds is not None:
            self._deduct(began_with, (_time(event) - entry.started_at).total_seconds() - entry.queued_seconds)

    def _deduct(self, began_with: float, seconds: float) -> None:
        # Tools run side by side, and only the slowest counts.
        self.seconds_left = max(0, min(self.seconds_left, round(began_with - seconds, 3)))

    def _read_pending(self, recorded: RecordedHistory) -> None:
        keys = {
            event.activity_task_scheduled_event_attributes.activity_id: event.event_id
            for event in recorded.events
        }
        for activity in recorded.pending:
            if entry := self._open.get(keys.get(activity.activity_id, -1)):
                queued = activity.state == PendingActivityState.PENDING_ACTIVITY_STATE_SCHEDULED
                entry.attempts, entry.last_failure = activity.attempt, _failure(activity.last_failure)
                entry.detail = "queued for a worker" if queued else "running"

    def _add(self, event: HistoryEvent, kind: str, summary: str) -> TimelineEntry:
        self.entries.append(TimelineEntry(kind=kind, summary=summary, started_at=_time(event)))
        return self.entries[-1]

    def _add_event(self, event: HistoryEvent, summary: str) -> None:
        entry = self._add(event, "event", summary)
        entry.ended_at, entry.seconds_left = entry.started_at, self.seconds_left

    def _close(self, event: HistoryEvent, key: int, detail: str | None = None) -> None:
        entry = self._open.pop(key)
        entry.ended_at, entry.detail, entry.seconds_left = _time(event), detail, self.seconds_left

    def _end(self, event: HistoryEvent, summary: str) -> None:
        for key in list(self._open):
            self._close(event, key, "cut short")
        self._add_event(event, summary)


def _describe_result(name: str, result: StepResult) -> str | None:
    if result.halt:
        return _describe_halt(result.halt)
    if result.tool_outcome:
        return _TOOL_OUTCOMES[result.tool_outcome]
    if result.waits_for:
        return f"queued for {result.waits_for}"
    if result.throttled:
        return "the provider asked for fewer calls"
    if name != _JUDGING:
        return "not settled yet" if result.pause_seconds else result.recorded
    if result.concluded:
        return "gave its verdict"
    if result.part_read:
        return "read part {} of {}".format(*result.part_read)
    if result.prompt_shrunk:
        return "found the prompt too long, and starts over with smaller parts"
    if result.needs_money:
        return "needs more money reserved"
    if result.in_batch:
        return "its request is in a batch"
    if result.calls:
        return f"asked for {', '.join(dict.fromkeys(map(_describe_call, result.calls)))}"
    return "the model call failed" if result.pause_seconds else "gave no usable verdict"


def _describe_call(call: PlannedCall) -> str:
    name = call.tool_name or "a tool off the allowlist"
    return f"{name} (approved by its rule)" if call.approved_by_rule else name


def _describe_halt(halt: Unscored) -> str:
    match halt:
        case Failed(cause):
            return f"{halt.state}: {cause}"
        case OverBudget():
            return f"{halt.state}: {halt.cause}"
    return halt.state


def _failure(failure: Failure) -> str | None:
    """Names a failure by its type alone. The message of one that Jurat did not raise may quote anything."""
    if failure.HasField("timeout_failure_info"):
        silent = failure.timeout_failure_info.timeout_type == TimeoutType.TIMEOUT_TYPE_HEARTBEAT
        return "worker_lost" if silent else "timeout"
    return (failure.application_failure_info.type or "interrupted") if failure.ListFields() else None


def _summary(event: HistoryEvent) -> str | None:
    return _decode([event.user_metadata.summary], str) if event.user_metadata.HasField("summary") else None


def _time(event: HistoryEvent) -> datetime:
    return event.event_time.ToDatetime(UTC)


def _decode(payloads: Sequence[Payload], shape: type[Value]) -> Value:
    return DataConverter.default.payload_converter.from_payload(payloads[0], shape)
