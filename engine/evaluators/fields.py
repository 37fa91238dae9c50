"""The fields that assertions and measurements read from a subject.

A field reads as None where the subject does not record it. Its prefix, such as `session.`, decides which
kinds of subject have it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from engine.evaluations.subjects import Subject
from engine.money import COST_UNIT
from engine.short_names import short_name
from engine.traces.runs import COUNTS_OF_MODEL_CALLS, Operation, RunStatus, StepOutcome


@dataclass(frozen=True)
class Members:
    values: frozenset[str]
    complete: bool = True
    """False if a step was lost or did not report its value, so that an absent one may yet have been there."""


@dataclass(frozen=True)
class NumberField:
    read: Callable[[Subject], float | None]
    unit: str = "count"
    at_least: Callable[[Subject], float | None] = lambda subject: None
    """Where `read` gives None, the least that the number can be."""
    vocabulary = None
    operators = ("lte", "gte")


@dataclass(frozen=True)
class ValueField:
    read: Callable[[Subject], str | None]
    vocabulary: tuple[str, ...]
    operators = ("equals", "not_equals")


@dataclass(frozen=True)
class SetField:
    read: Callable[[Subject], Members | None]
    vocabulary: tuple[str, ...] | None
    operators = ("contains", "not_contains")


def _run_field(name: str) -> Callable[[Subject], Any]:
    return lambda subject: getattr(subject.whole_run, name) if subject.whole_run else None


def _run_total(name: str) -> Callable[[Subject], Any]:
    """Reads a total over a run's steps. It is unknown, not 0, if the trace has no step or lost a span."""
    return lambda subject: _run_field(name)(subject) if subject.steps and not subject.has_lost_spans else None


def _step_count(name: str) -> NumberField:
    def seen_so_far(subject: Subject) -> int | None:
        # With a span lost from the middle, one call's outer and inner spans could be counted as two.
        run = subject.whole_run
        return getattr(run, name) if run and run.steps and not run.lost_spans else None

    def total(subject: Subject) -> int | None:
        lacks_calls = name in COUNTS_OF_MODEL_CALLS and _has_unlisted_calls(subject)
        return None if lacks_calls else _run_total(name)(subject)

    return NumberField(total, at_least=seen_so_far)


def _has_unlisted_calls(subject: Subject) -> bool:
    return bool(subject.whole_run and subject.whole_run.unlisted_model_calls)


def _session_field(name: str) -> Callable[[Subject], Any]:
    """Reads a session's total. Once a span is lost, only the count of runs is still known."""

    def read(subject: Subject) -> Any:
        is_known = subject.session and (name == "run_count" or not subject.has_lost_spans)
        return attrgetter(name)(subject.session) if is_known else None

    return read


def _outcomes(subject: Subject) -> Members | None:
    reported = [step.outcome for step in subject.steps if step.outcome is not StepOutcome.UNKNOWN]
    complete = len(reported) == len(subject.steps) and not subject.has_lost_spans
    return Members(frozenset(reported), complete) if reported else None


def _tool_names(subject: Subject) -> Members | None:
    names = [step.tool_name for step in subject.steps if step.canonical_operation is Operation.EXECUTE_TOOL]
    complete = all(names) and not subject.has_lost_spans
    return Members(frozenset(filter(None, names)), complete) if subject.steps else None


def _operations(subject: Subject) -> Members | None:
    operations = frozenset(step.canonical_operation for step in subject.steps)
    return (
        Members(operations, not (subject.has_lost_spans or _has_unlisted_calls(subject)))
        if subject.steps
        else None
    )


def _safety_errors(subject: Subject) -> int | None:
    found = [step.outcome for step in subject.steps if step.canonical_operation is Operation.SAFETY_CHECK]
    complete = StepOutcome.UNKNOWN not in found and not subject.has_lost_spans
    return found.count(StepOutcome.ERROR) if found and complete else None


_NUMBERS_FOR_BOTH = {
    "run.duration_ms": NumberField(_run_field("duration_ms"), "milliseconds"),
    "run.cost_nanos": NumberField(_run_total("cost_nanos"), COST_UNIT),
    "session.turn_count": NumberField(_session_field("turn_count")),
    "session.run_count": NumberField(_session_field("run_count")),
    "session.duration_ms": NumberField(_session_field("duration_ms"), "milliseconds"),
    "session.cost_nanos": NumberField(_session_field("cost_nanos"), COST_UNIT),
}

FIELDS: dict[str, NumberField | ValueField | SetField] = {
    "run.status": ValueField(_run_field("status"), tuple(RunStatus)),
    "run.error_steps": _step_count("error_steps"),
    "run.step_count": _step_count("step_count"),
    "run.tool_calls": _step_count("tool_calls"),
    "run.model_calls": _step_count("model_calls"),
    "steps.outcomes": SetField(_outcomes, (StepOutcome.SUCCESS, StepOutcome.ERROR)),
    "steps.tool_names": SetField(_tool_names, None),
    "steps.canonical_operations": SetField(_operations, tuple(Operation)),
    **_NUMBERS_FOR_BOTH,
}

MEASUREMENTS: dict[str, NumberField] = {
    "safety.error_steps": NumberField(_safety_errors),
    **_NUMBERS_FOR_BOTH,
}


def is_session_field(field: str) -> bool:
    return field.startswith("session.")


def why_not_a_value(value: str, vocabulary: tuple[str, ...]) -> str | None:
    if value in vocabulary:
        return None
    *others, last = map(short_name, vocabulary)
    choices = f"Use {', '.join(others)} or {last}."
    if value.upper().endswith(("UNKNOWN", "UNSPECIFIED")):
        return (
            f"{value} is the placeholder for what was not reported, so a rule on it would measure "
            f"instrumentation, not the agent. {choices}"
        )
    return f"No step or run is ever {value!r}. {choices}"
