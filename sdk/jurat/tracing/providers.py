"""Listening to the process's spans, whatever TracerProvider the app has, and leaving its set-up as it was.

A provider cannot drop a span processor, so each gets one, once, which is idle between experiments.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol

from opentelemetry import trace
from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor, TracerProvider


class Listener(Protocol):
    def on_start(self, span: ReadableSpan) -> None: ...

    def on_end(self, span: ReadableSpan) -> None: ...


class _Processor(SpanProcessor):
    def __init__(self) -> None:
        self.listeners: tuple[Listener, ...] = ()

    def on_start(self, span: ReadableSpan, parent_context: object = None) -> None:
        for listener in self.listeners:
            listener.on_start(span)

    def on_end(self, span: ReadableSpan) -> None:
        for listener in self.listeners:
            listener.on_end(span)

    def force_flush(self, timeout_millis: int = 30000) -> bool:
        return True  # A provider stops flushing at the first processor that does not say so.


class _StandIn(trace.ProxyTracerProvider):
    """The global provider during an experiment, in a process that has none.

    OpenTelemetry lets a process set its provider once. This one does not use that up, and the tracers that
    it gives out move to the app's provider when the app sets one.
    """

    def __init__(self) -> None:
        self.recording = TracerProvider(shutdown_on_exit=False)
        self.recording.add_span_processor(_PROCESSOR)

    def get_tracer(self, *args: Any, **kwargs: Any) -> trace.Tracer:
        return _FollowingTracer(self, args, kwargs)


class _FollowingTracer(trace.Tracer):
    def __init__(self, stand_in: _StandIn, args: Any, kwargs: Any) -> None:
        self._stand_in, self._args, self._kwargs = stand_in, args, kwargs

    def _current(self) -> trace.Tracer:
        provider = trace.get_tracer_provider()
        if provider is self._stand_in:
            provider = self._stand_in.recording
        elif _PROCESSOR.listeners:
            listen_to(provider)
        return provider.get_tracer(*self._args, **self._kwargs)

    def start_span(self, *args: Any, **kwargs: Any) -> trace.Span:
        return self._current().start_span(*args, **kwargs)

    def start_as_current_span(self, *args: Any, **kwargs: Any) -> Any:
        return self._current().start_as_current_span(*args, **kwargs)


_PROCESSOR = _Processor()
_STAND_IN = _StandIn()
_JOINED: list[object] = []
_LOCK = threading.RLock()


def listen_to(provider: Any) -> bool:
    """Returns whether the provider's spans can be heard."""
    with _LOCK:
        if provider is _STAND_IN or any(each is provider for each in _JOINED):
            return True
        if not hasattr(provider, "add_span_processor"):
            return False
        provider.add_span_processor(_PROCESSOR)
        _JOINED.append(provider)
        return True


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    with _LOCK:
        _PROCESSOR.listeners += (listener,)
        if type(trace.get_tracer_provider()) is trace.ProxyTracerProvider:
            trace._TRACER_PROVIDER = _STAND_IN
    try:
        yield
    finally:
        with _LOCK:
            _PROCESSOR.listeners = tuple(each for each in _PROCESSOR.listeners if each is not listener)
            if not _PROCESSOR.listeners and trace._TRACER_PROVIDER is _STAND_IN:
                trace._TRACER_PROVIDER = None
