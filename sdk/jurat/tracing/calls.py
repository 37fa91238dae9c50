"""Whether one call's trace holds all that the agent did. A part of a run must not be scored as the whole."""

import asyncio
import gc
import re
from contextvars import Context, ContextVar

from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.trace import SpanKind

_MARKS_OF_A_STEP = {
    "ai.operationId",
    "gen_ai.operation.name",
    "gen_ai.request.model",
    "gen_ai.tool.name",
    "haystack.component.type",
    "haystack.tool.name",
    "langfuse.observation.type",
    "langsmith.span.kind",
    "llm.request.type",
    "mlflow.spanType",
    "openinference.span.kind",
    "traceloop.span.kind",
}
"""Not whole prefixes, since some libraries copy a session's attributes onto HTTP and database spans."""
_PROVIDER_SDK = re.compile(r"com\.\w+\.sdk\b")

_OUTSIDE = (
    "A model or tool call was traced outside the item's trace, so the answers that were under way are scored "
    "as if they had no trace. Give each thread the context: use asyncio.to_thread, or "
    "pool.submit(contextvars.copy_context().run, function, ...). If this process also serves other requests, "
    "run the experiment in a process of its own."
)
_UNFINISHED = (
    "The target returned, and a span or an asyncio task that it began had not ended within trace_wait. Such "
    "an answer is scored as if it had no trace. Await that work, or raise trace_wait. Start a task that "
    "never ends before the experiment."
)


def is_agents_work(span: ReadableSpan) -> bool:
    attributes = span.attributes or {}
    scope = span.instrumentation_scope.name if span.instrumentation_scope else ""
    if "jurat.operation" in attributes:
        return attributes["jurat.operation"] != "none"
    if _PROVIDER_SDK.match(scope):
        # Under LangGraph its model spans are separate traces, which repeat calls that the run has.
        return attributes.get("gen_ai.operation.name") in ("execute_tool", "invoke_agent")
    # OpenInference may set a span's attributes only as it ends.
    return scope.startswith("openinference.") or any(name in attributes for name in _MARKS_OF_A_STEP)


class WatchedCall:
    """The spans that began during one call. Any thread may add to them."""

    def __init__(self) -> None:
        self.open_span_ids: set[int] = set()
        self.outside: list[ReadableSpan] = []

    def is_settled(self) -> bool:
        """Whether waiting could no longer change what `gap` says."""
        if self._has_work_outside():
            return True
        undecided = (each for each in self.outside if not each.end_time and each.kind is SpanKind.INTERNAL)
        return not (self._is_unfinished() or any(undecided))

    def gap(self) -> str | None:
        """Says why the trace is not whole, with the remedy."""
        if self._has_work_outside():
            return _OUTSIDE
        if names := sorted({getattr(task.get_coro(), "__qualname__", "?") for task in self._tasks()}):
            return f"{_UNFINISHED} Still running: {', '.join(names)}."
        return _UNFINISHED if self.open_span_ids else None

    def _has_work_outside(self) -> bool:
        return any(map(is_agents_work, self.outside))

    def _is_unfinished(self) -> bool:
        return bool(self.open_span_ids or self._tasks())

    def _tasks(self) -> list[asyncio.Task[object]]:
        return [task for task in asyncio.all_tasks() if _context_of(task).get(CURRENT) is self]


CURRENT: ContextVar[WatchedCall] = ContextVar("jurat_call")
"""The tasks that a call starts inherit it."""


def _context_of(task: asyncio.Task[object]) -> Context:
    if get_context := getattr(task, "get_context", None):
        context: Context = get_context()
        return context
    # Python 3.11 has no method for it, and its tasks that are written in C have no attribute either.
    held = [getattr(task, "_context", None), *gc.get_referents(task)]
    return next((each for each in held if isinstance(each, Context)), Context())
