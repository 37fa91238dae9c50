"""Hands each item's trace to the target's instrumentation. Without OpenTelemetry it does nothing."""

import asyncio
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from typing import TYPE_CHECKING, Self

from jurat.client import Json
from jurat.experiments.remote import RemoteExperiment
from jurat.threads import in_thread

if TYPE_CHECKING:
    from jurat.tracing.spans import ExperimentSpans

HANDED_OUT: set[int] = set()
"""The traces of all of this process's experiments. One's spans are no sign of a gap in another's."""

_RESEND_SECONDS = 0.25
_NO_SDK = (
    "An evaluator reads the agent's run, and this environment cannot record one. "
    "Install opentelemetry-sdk, and turn on your framework's instrumentation."
)


class Handover:
    """`provider` is the app's TracerProvider, if that is not the global one. `view` is the experiment."""

    def __init__(self, remote: RemoteExperiment, send_spans: bool, provider: object, view: Json) -> None:
        self._remote, self._send_spans, self._provider = remote, send_spans, provider
        self._wants_runs = any(each["reads_run"] for each in view["evaluators"])
        self.wait_seconds: float = view["trace_wait_seconds"] if self._wants_runs else 0
        self.incomplete: set[str] = set()
        """The ids of the runs that lack some of what the agent did."""
        self._spans: ExperimentSpans | None = None
        self._stack = ExitStack()

    async def __aenter__(self) -> Self:
        if self._send_spans:
            await in_thread(self._start)
        if self._spans:
            self._stack.callback(asyncio.create_task(self._keep_sending(self._spans)).cancel)
        return self

    async def __aexit__(self, *_: object) -> None:
        self._stack.close()
        if self._spans:
            await in_thread(self._spans.send, last=True)

    def _start(self) -> None:
        try:
            from jurat.tracing.spans import ExperimentSpans
        except ImportError:
            if self._wants_runs:
                self._remote.warn(_NO_SDK)
            return
        self._spans = ExperimentSpans(self._remote.api, self._remote.warn, self._provider)
        self._stack.enter_context(self._spans.collecting())

    @contextmanager
    def continuing(self, traceparent: str) -> Iterator[None]:
        """Makes it the current trace, which the tasks that start meanwhile inherit."""
        HANDED_OUT.add(trace_id := int(traceparent.split("-")[1], 16))
        watching = self._spans.watching(trace_id) if self._spans else nullcontext()
        with watching, _attached(traceparent):
            yield

    async def end_call(self, run_id: str, crashed: bool) -> None:
        """Waits for the call's last spans and sends them, so that a run arrives before its answer."""
        if not self._spans:
            return
        if gap := await self._spans.end_call(int(run_id, 16), 0 if crashed else self.wait_seconds):
            self.incomplete.add(run_id)
            if self._wants_runs and not crashed:
                self._spans.warn_once(gap)
        await in_thread(self._spans.send)

    async def _keep_sending(self, spans: "ExperimentSpans") -> None:
        while True:
            await asyncio.sleep(_RESEND_SECONDS)
            if spans.is_behind:
                await in_thread(spans.send)


@contextmanager
def _attached(traceparent: str) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            from opentelemetry import context
            from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
        except ImportError:
            pass
        else:
            parent = TraceContextTextMapPropagator().extract(
                {"traceparent": traceparent}, context.get_current()
            )
            stack.callback(context.detach, context.attach(parent))
        yield
