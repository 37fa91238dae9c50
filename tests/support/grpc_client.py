"""OTLP over gRPC: one bare call, and OpenTelemetry's own exporter."""

import asyncio

import grpc
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SpanExportResult

METHODS = {
    "traces": "/opentelemetry.proto.collector.trace.v1.TraceService/Export",
    "logs": "/opentelemetry.proto.collector.logs.v1.LogsService/Export",
    "metrics": "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export",
}


async def call(url, key, body, signal="traces", **options):
    """Gives the response's bytes, or the error."""
    metadata = [("authorization", f"Bearer {key}")] if key else []
    async with grpc.aio.insecure_channel(url.removeprefix("http://")) as channel:
        try:
            return await channel.unary_unary(METHODS[signal])(body, metadata=metadata, **options)
        except grpc.aio.AioRpcError as error:
            return error


async def export_a_run(url, key, **options):
    """Gives the run's id, or None if the exporter gave up."""
    tracer = TracerProvider(shutdown_on_exit=False).get_tracer("shop")
    span = tracer.start_span("support", attributes={"jurat.operation": "invoke_agent"})
    span.end()
    exporter = OTLPSpanExporter(url, headers=f"Authorization=Bearer%20{key}", timeout=60, **options)
    result = await asyncio.to_thread(exporter.export, [span])
    exporter.shutdown()
    return f"{span.context.trace_id:032x}" if result is SpanExportResult.SUCCESS else None
