"""Decides what follows a model's answer: a verdict, a round of tool calls, a retry or a failure."""

from dataclasses import dataclass, replace

from engine.evaluations.outcomes import ErrorType, Failed
from engine.evaluators.judge import ResolvedJudge
from engine.judge.messages import FaultKind, ModelFault, ModelReply, StopReason, ToolCall
from engine.judge.notes import PartNotes
from engine.judge.prompt_templates.catalog import template_of
from engine.judge.verdict import ReasonedVerdict, Verdict
from engine.text import storable_json

MAX_CALLS_PER_ROUND = 16


@dataclass(frozen=True)
class ToolRound:
    """The judge needs another turn, after these calls. There are none if the provider only paused."""

    calls: tuple[ToolCall, ...] = ()


@dataclass(frozen=True)
class RetryableFailure:
    """A failed attempt that is worth repeating. If all fail, the evaluation fails with `error_type`."""

    error_type: ErrorType
    retry_after_seconds: float | None = None


@dataclass(frozen=True)
class PartRead:
    """The judge has read one part of long evidence, and written notes on it."""

    notes: PartNotes


NextAction = Verdict | PartRead | ToolRound | RetryableFailure | Failed

UNUSABLE = RetryableFailure(ErrorType.UNUSABLE_REPLY)


def interpret(answer: ModelReply | ModelFault, judge: ResolvedJudge) -> NextAction:
    if isinstance(answer, ModelFault):
        actions: dict[FaultKind, NextAction] = {
            FaultKind.NEEDS_REPAIR: Failed(
                answer.cause or ErrorType.CREDENTIALS_REFUSED, problem=answer.problem
            ),
            FaultKind.PERMANENT: Failed(answer.cause or ErrorType.PROVIDER_REJECTED, problem=answer.problem),
            FaultKind.TRANSIENT: RetryableFailure(
                answer.cause or ErrorType.PROVIDER_UNAVAILABLE, answer.retry_after_seconds
            ),
            FaultKind.UNUSABLE: UNUSABLE,
        }
        return actions[answer.kind]
    match answer.stop_reason:
        case StopReason.FINISHED:
            return template_of(judge).read_verdict(answer.text, judge) or UNUSABLE
        case StopReason.TOOL_CALLS if 0 < len({c.id for c in answer.tool_calls}) == len(answer.tool_calls):
            return ToolRound(
                tuple(replace(c, arguments=storable_json(c.arguments)) for c in answer.tool_calls)
            )
        case StopReason.PAUSED if answer.provider_content:
            return ToolRound()
        case StopReason.REFUSED:
            return Failed(ErrorType.MODEL_REFUSAL)
        case StopReason.CONTEXT_WINDOW:
            return Failed(ErrorType.CONTEXT_WINDOW)
    return UNUSABLE


def interpret_part(answer: ModelReply | ModelFault, judge: ResolvedJudge) -> NextAction:
    """Interprets the answer to a part. It is not the verdict, and the judge was offered no tool."""
    action = interpret(answer, judge)
    if isinstance(action, ReasonedVerdict):
        return PartRead(PartNotes.of(action, judge))
    return UNUSABLE if isinstance(action, ToolRound) else action
