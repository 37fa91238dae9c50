"""Sending the spans of one experiment's traces, and no others, to its Jurat.

If the app exports them there too, nothing is counted twice: the server keeps one span for each id.
"""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from opentelemetry import trace
from opentelemetry.sdk.trace import ReadableSpan

from jurat.client import Api
from jurat.errors import JuratError, Refused
from jurat.tracing import providers
from jurat.tracing.calls import CURRENT, WatchedCall, is_agents_work
from jurat.tracing.handover import HANDED_OUT
from jurat.tracing.otlp import encode_span, export_of

_MOST_BYTES = 4 << 20
_POLL_SECONDS = 0.02
_LATE = (
    "A model or tool call was traced after the target had answered, so its item may have been scored without "
    "it. Have the target wait for the threads and timers that it starts."
)
_UNHEARD = (
    "The app's TracerProvider takes no span processor, so its spans cannot be sent to Jurat. "
    "Pass the OpenTelemetry SDK's provider that your instrumentation uses as tracer_provider=."
)


class ExperimentSpans:
    def __init__(self, api: Api, warn: Callable[[str], None], provider: object) -> None:
        self._api, self._warn, self._provider = api, warn, provider
        self._trace_ids: set[int] = set()
        self._calls: dict[int, WatchedCall] = {}
        self._with_gaps: set[int] = set()
        self._has_late_spans = False
        self._ended = deque[ReadableSpan]()
        self._unsent: list[bytes] = []
        self._sending = threading.Lock()
        self._warned: set[str] = set()

    def collecting(self) -> AbstractContextManager[None]:
        return providers.listening(self)

    @contextmanager
    def watching(self, trace_id: int) -> Iterator[None]:
        """Begins a call, which `end_call` ends. The tasks that start in the block are the call's."""
        self._trace_ids.add(trace_id)
        # The app may have set its provider since the last call.
        heard = [providers.listen_to(each) for each in (trace.get_tracer_provider(), self._provider)]
        if not any(heard):
            self.warn_once(_UNHEARD)
        call = self._calls[trace_id] = WatchedCall()
        token = CURRENT.set(call)
        try:
            yield
        finally:
            CURRENT.reset(token)

    async def end_call(self, trace_id: int, seconds: float) -> str | None:
        """Waits up to `seconds` for what the call left running. Returns why its trace is not whole."""
        call, deadline = self._calls[trace_id], time.monotonic() + seconds
        while time.monotonic() < deadline:
            await asyncio.sleep(_POLL_SECONDS)  # First, so that a thread that was just given work begins it.
            if call.is_settled():
                break
        if gap := call.gap():
            self._with_gaps.add(trace_id)
        del self._calls[trace_id]
        return gap

    def on_start(self, span: ReadableSpan) -> None:
        if not span.context:
            return
        if call := self._calls.get(span.context.trace_id):
            call.open_span_ids.add(span.context.span_id)
        elif span.context.trace_id not in HANDED_OUT:
            for call in self._calls.copy().values():  # Nothing says whose it is.
                call.outside.append(span)

    def on_end(self, span: ReadableSpan) -> None:
        if not span.context or (trace_id := span.context.trace_id) not in self._trace_ids:
            return
        self._ended.append(span)
        if call := self._calls.get(trace_id):
            call.open_span_ids.discard(span.context.span_id)
            return
        self._has_late_spans = True
        if trace_id not in self._with_gaps and is_agents_work(span):
            self.warn_once(_LATE)

    @property
    def is_behind(self) -> bool:
        """Whether it holds spans of calls that have ended."""
        return self._has_late_spans or bool(self._unsent)

    def send(self, last: bool = False) -> None:
        """During an outage the spans wait for the next call. Only one thread waits for the server."""
        if not self._sending.acquire(timeout=-1 if last else 5):
            return
        try:
            self._has_late_spans = False
            while self._ended:
                self._unsent.append(encode_span(self._ended.popleft()))
            while self._unsent and self._send_some(last):
                pass
        finally:
            self._sending.release()

    def _send_some(self, last: bool) -> bool:
        count, size = 0, 0
        while count < len(self._unsent) and size < _MOST_BYTES:
            count, size = count + 1, size + len(self._unsent[count])
        try:
            answer = self._api.export_spans(export_of(self._unsent[:count]))
            if problem := answer.get("partialSuccess", {}).get("errorMessage"):
                self.warn_once(f"Jurat did not keep all of the target's spans: {problem}")
        except JuratError as error:
            may_pass = not isinstance(error, Refused) or error.status in (429, 503)
            if last or not may_pass:
                self.warn_once(f"The target's spans could not be sent to Jurat: {error}")
            if may_pass:
                return False
        del self._unsent[:count]
        return True

    def warn_once(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            self._warn(text)
