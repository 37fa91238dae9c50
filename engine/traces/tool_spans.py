"""Reads a run's tool calls without its prompts, which are most of the work of a transcript.

That is possible where the tools' own spans have every call's arguments and result, and the model's replies
ask for no other call. A check of tool calls is then about three times as quick.
"""

from collections import Counter
from collections.abc import Sequence

from engine.policy import ContentKind
from engine.traces import step_content
from engine.traces.content import Passage, Role, RunContent
from engine.traces.conventions import catalog
from engine.traces.conventions.convention import SpanKind
from engine.traces.runs import StepOutcome
from engine.traces.step_draft import StepDraft
from engine.traces.tool_calls import RecordedToolCall
from engine.traces.values import mapping

_KINDS = (ContentKind.TOOL_ARGUMENTS,)


def calls_from_spans(steps: Sequence[StepDraft]) -> RunContent | None:
    """Returns content that has only the tool calls, or None if the prompts may know more of them."""
    calls = [_call(step) for step in steps if step.kind is SpanKind.TOOL]
    if not calls or not all(mapping(call.arguments) and call.result for call in calls):
        return None
    requested = Counter[str | None]()
    for step in (each for each in steps if each.kind is SpanKind.MODEL):
        reply = catalog.reply_of(node.span for node in step.nodes + step.wrappers)
        if step.outcome is not StepOutcome.ERROR and not any(part.text and not part.opaque for part in reply):
            return None
        requested.update(part.tool_name for part in reply if part.role is Role.TOOL_CALL)
    if requested - Counter(call.name for call in calls):
        return None
    uses = tuple(call.as_use() for call in calls)
    passages = (
        Passage(use.span_id or "", role, _KINDS, text, use.name)
        for use in uses
        for role, text in (
            (Role.TOOL_CALL, use.arguments),
            (Role.TOOL_ERROR if use.failed else Role.TOOL_RESULT, use.result),
        )
    )
    return RunContent(tuple(passages), calls=uses)


def _call(tool: StepDraft) -> RecordedToolCall:
    arguments, result = step_content.tool_arguments(tool), step_content.tool_answer(tool)
    failed = tool.outcome is StepOutcome.ERROR
    return RecordedToolCall(
        tool.head.span.span_id, tool.name, tool.call_id, arguments, result, failed, executed=True
    )
