"""Mastra. Its steps follow GenAI, but a model's reply is on the span around the call."""

from engine.traces import messages
from engine.traces.content import Role
from engine.traces.conventions.convention import Convention, SpanKind, Vocabulary, caller_keys
from engine.traces.messages import MessagePart
from engine.traces.spans import Span
from engine.traces.values import items, mapping

_TYPE = "mastra.span.type"
_STEP_OUTPUT = "mastra.model_step.output"
_KINDS = {
    **dict.fromkeys(("workflow_run", "workflow_step"), SpanKind.CHAIN),
    **dict.fromkeys(("model_chunk", "processor_run", "generic"), SpanKind.OTHER),
}


def _reply(span: Span) -> list[MessagePart]:
    output = mapping(span.attributes.get(_STEP_OUTPUT))
    calls = [messages.tool_call(mapping(call)) for call in items(output.get("toolCalls"))]
    return messages.blocks(output.get("text"), Role.ASSISTANT) + calls


MASTRA = Convention(
    Vocabulary(
        session_key=("mastra.metadata.threadId",),
        user_id=(*caller_keys("mastra.metadata.", "user"), "mastra.metadata.resourceId"),
        input=("mastra.agent_run.input", "mastra.workflow_run.input"),
        output=("mastra.agent_run.output", "mastra.workflow_run.output"),
    ),
    applies=lambda span: _TYPE in span.attributes,
    kind=lambda span: _KINDS.get(str(span.attributes.get(_TYPE))),
    holds_reply=lambda span: _STEP_OUTPUT in span.attributes,
    reply=_reply,
)
