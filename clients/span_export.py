"""Finished spans, sent in batches by the OpenTelemetry SDK. There is no tracer: it would choose the ids."""

import secrets
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

import structlog
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import Event, ReadableSpan
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import Link, SpanContext, Status, StatusCode, TraceFlags

_TRACES_PATH = "/v1/traces"
_SHUTDOWN_SECONDS = 5

log = structlog.get_logger(__name__)

Attributes = Mapping[str, str | bool | int | float | None]
"""Those that are None are left out."""


@dataclass(frozen=True)
class FinishedSpan:
    name: str
    trace_id: str
    span_id: str | None
    """None asks for a random one."""
    parent_id: str | None
    link: tuple[str, str] | None
    started_at: datetime
    ended_at: datetime
    attributes: Attributes
    events: Mapping[str, Attributes]


class SpanExport:
    def __init__(self, endpoint: str, headers: Mapping[str, str]) -> None:
        """`endpoint` is the collector's base URL, with or without the path for traces."""
        url = endpoint.rstrip("/").removesuffix(_TRACES_PATH) + _TRACES_PATH
        exporter = OTLPSpanExporter(url, headers=headers)
        self._batches = BatchSpanProcessor(exporter, schedule_delay_millis=1000)
        self._resource = Resource.create({"service.name": "jurat"})

    def add(self, span: FinishedSpan) -> None:
        try:
            self._batches.on_end(self._readable(span))
        except Exception:  # telemetry must never fail the work that it describes
            log.warning("span_dropped", exc_info=True)

    def shutdown(self) -> None:
        # The SDK would wait 30 s for a collector that does not answer.
        flushing = threading.Thread(target=self._batches.shutdown, daemon=True)
        flushing.start()
        flushing.join(_SHUTDOWN_SECONDS)

    def _readable(self, span: FinishedSpan) -> ReadableSpan:
        ended = _nanos(span.ended_at)
        return ReadableSpan(
            name=span.name,
            context=_context(span.trace_id, span.span_id or secrets.token_hex(8)),
            parent=_context(span.trace_id, span.parent_id) if span.parent_id else None,
            resource=self._resource,
            attributes=_present(span.attributes),
            events=[Event(name, _present(attributes), ended) for name, attributes in span.events.items()],
            links=[Link(_context(*span.link))] if span.link else [],
            status=Status(StatusCode.ERROR if span.attributes.get("error.type") else StatusCode.UNSET),
            start_time=min(_nanos(span.started_at), ended),
            end_time=ended,
            instrumentation_scope=InstrumentationScope("jurat"),
        )


def _context(trace_id: str, span_id: str) -> SpanContext:
    return SpanContext(int(trace_id, 16), int(span_id, 16), False, TraceFlags(TraceFlags.SAMPLED))


def _present(attributes: Attributes) -> dict[str, str | bool | int | float]:
    return {name: value for name, value in attributes.items() if value is not None}


def _nanos(moment: datetime) -> int:
    return round(moment.timestamp() * 1e6) * 1000
