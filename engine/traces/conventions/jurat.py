"""Jurat's own attributes, for what a library leaves out. They win over every other convention."""

from engine.traces.conventions.convention import Convention, SpanKind, Vocabulary
from engine.traces.spans import Span
from engine.traces.values import is_true

OPERATION = "jurat.operation"
SAFETY_OUTCOME = "jurat.safety_outcome"
SESSION_KEY = "jurat.session_key"
TURN_ID = "jurat.turn_id"
ROOT = "jurat.root"
CONTROL_FLOW = "jurat.control_flow"
RESEMBLES = "jurat.resembles"
"""Only Jurat writes these two: erasure, to keep what it concluded from attributes, and imports."""

_KINDS = {
    "invoke_agent": SpanKind.AGENT,
    "chat": SpanKind.MODEL,
    "execute_tool": SpanKind.TOOL,
    "retrieval": SpanKind.RETRIEVAL,
    "embeddings": SpanKind.EMBEDDINGS,
    "safety_check": SpanKind.SAFETY_CHECK,
    "chain": SpanKind.CHAIN,
    "phase": SpanKind.PHASE,
    "none": SpanKind.OTHER,
}


def operation_of(kind: SpanKind) -> str:
    return next(operation for operation, known in _KINDS.items() if known is kind)


def _kind(span: Span) -> SpanKind | None:
    attributes = span.attributes
    # Logfire can announce a span that has begun with a copy of it under another id.
    if attributes.get("logfire.span_type") == "pending_span":
        return SpanKind.OTHER
    if OPERATION in attributes:
        return _KINDS.get(str(attributes[OPERATION]).lower())
    return SpanKind.SAFETY_CHECK if SAFETY_OUTCOME in attributes else None


JURAT = Convention(
    Vocabulary(
        agent_name=("jurat.agent_name",),
        tool_name=("jurat.tool_name",),
        cost_usd=("jurat.cost_usd",),
        session_key=(SESSION_KEY,),
        turn_id=(TURN_ID,),
        release=("jurat.release",),
        user_id=("jurat.user_id",),
        safety_outcome=(SAFETY_OUTCOME,),
    ),
    kind=_kind,
    overrules=True,
    is_root=lambda span: is_true(span.attributes.get(ROOT)),
)
