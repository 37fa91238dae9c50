"""The Vercel AI SDK up to version 6. Version 7 follows GenAI, apart from the caller's own keys."""

from engine.traces import messages
from engine.traces.content import Role
from engine.traces.conventions.convention import (
    SESSION_WORDS,
    Convention,
    Names,
    SpanKind,
    Vocabulary,
    caller_keys,
)
from engine.traces.messages import MessagePart
from engine.traces.spans import Span
from engine.traces.values import first, items, mapping, parsed

_KINDS = {
    **dict.fromkeys(("generateText", "streamText", "generateObject", "streamObject"), SpanKind.AGENT),
    **dict.fromkeys(("doGenerate", "doStream"), SpanKind.MODEL),
    "toolCall": SpanKind.TOOL,
    **dict.fromkeys(("embed", "embedMany", "doEmbed"), SpanKind.EMBEDDINGS),
}
_ANSWER = ("ai.response.text", "ai.response.object", "ai.result.text", "ai.result.object")


def _kind(span: Span) -> SpanKind | None:
    operation = span.attributes.get("ai.operationId")
    return _KINDS.get(operation.rpartition(".")[2], SpanKind.OTHER) if isinstance(operation, str) else None


def _prompt(span: Span) -> list[MessagePart]:
    return messages.read(first(span.attributes, ("ai.prompt.messages", "ai.prompt")), Role.USER)


def _reply(span: Span) -> list[MessagePart]:
    calls = parsed(first(span.attributes, ("ai.response.toolCalls", "ai.result.toolCalls")))
    said = messages.blocks(first(span.attributes, _ANSWER), Role.ASSISTANT)
    return said + [messages.tool_call(mapping(call)) for call in items(calls)]


def _caller_keys(*words: str) -> Names:
    return caller_keys("ai.telemetry.metadata.", *words) + caller_keys("ai.settings.context.", *words)


VERCEL = Convention(
    Vocabulary(
        agent_name=("ai.telemetry.functionId",),
        tool_name=("ai.toolCall.name",),
        tool_call_id=("ai.toolCall.id",),
        response_model=("ai.response.model",),
        request_model=("ai.model.id",),
        response_id=("ai.response.id",),
        input_tokens=("ai.usage.inputTokens", "ai.usage.promptTokens", "ai.usage.tokens"),
        output_tokens=("ai.usage.outputTokens", "ai.usage.completionTokens"),
        reasoning_tokens=("ai.usage.outputTokenDetails.reasoningTokens", "ai.usage.reasoningTokens"),
        total_tokens=("ai.usage.totalTokens",),
        cache_read_tokens=("ai.usage.inputTokenDetails.cacheReadTokens", "ai.usage.cachedInputTokens"),
        cache_write_tokens=("ai.usage.inputTokenDetails.cacheWriteTokens",),
        session_key=_caller_keys(*SESSION_WORDS),
        turn_id=_caller_keys("turn"),
        user_id=_caller_keys("user"),
        tool_arguments=("ai.toolCall.args", "ai.toolCall.input"),
        tool_result=("ai.toolCall.result", "ai.toolCall.output"),
        tool_definitions=("ai.prompt.tools",),
        answer=_ANSWER,
    ),
    kind=_kind,
    prompt=_prompt,
    reply=_reply,
)
