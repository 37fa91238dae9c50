"""Tells failures from the exceptions that frameworks raise to pause a run or to jump elsewhere in it.

Instrumentation marks a span as failed whatever the exception is.
"""

import re
from enum import StrEnum

from engine.traces.conventions import catalog, jurat
from engine.traces.conventions.catalog import NAMES
from engine.traces.spans import Span
from engine.traces.values import first


class Ending(StrEnum):
    NORMAL = "normal"
    PAUSED = "paused"
    """It stopped to wait for a person or an event, and its work is not done."""
    FAILED = "failed"


_PAUSES = (
    "GraphInterrupt|NodeInterrupt|ApprovalRequired|CallDeferred|WaitingForEvent|BreakpointException"
    "|HumanFeedbackPending"
)
_JUMPS = "ParentCommand|GraphBubbleUp|WorkflowDone"
# An error's text may begin with the exception's name, or be only its argument. JavaScript's name follows it.
_SIGNS = {
    Ending.PAUSED: re.compile(rf"(?:\w+\.)*(?:{_PAUSES})\b|[(\[]Interrupt\(|\[.*\]\s+GraphInterrupt: ", re.S),
    Ending.NORMAL: re.compile(rf"(?:\w+\.)*(?:{_JUMPS})\b|Command\((?:graph|update|goto)="),
}
_ANY_EXCEPTION = (None, "", "Exception", "Error", "_OTHER")
_READ_CHARS = 20_000


def ending_of(span: Span) -> Ending:
    if span.attributes.get(jurat.CONTROL_FLOW) == Ending.PAUSED:
        return Ending.PAUSED
    if not catalog.reports_error(span):
        return Ending.NORMAL
    raised = next((event.attributes for event in reversed(span.events) if event.name == "exception"), {})
    named = raised.get("exception.type") or span.attributes.get("error.type")
    # A real error may quote a pause, so the text counts only where no type is given.
    text = (
        named
        if named not in _ANY_EXCEPTION
        else (
            raised.get("exception.message") or span.status_message or first(span.attributes, NAMES.error_text)
        )
    )
    return next((end for end, sign in _SIGNS.items() if sign.match(str(text)[:_READ_CHARS])), Ending.FAILED)
