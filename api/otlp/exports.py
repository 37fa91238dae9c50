"""What OTLP over HTTP and over gRPC share: who may export, how an export is stored, and its answer."""

import asyncio

from google.protobuf.message import Message
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import (
    ExportLogsPartialSuccess,
    ExportLogsServiceResponse,
)
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTracePartialSuccess,
    ExportTraceServiceResponse,
)

from api.auth import authenticate
from api.problems import as_problem
from engine.access import Caller, Scope
from engine.traces import losses
from engine.traces.records import Rejection, Signal, UnreadableTraces, summarise
from engine.traces.wire.bodies import decode_body
from services.context import Context
from services.problems import Problem, require
from services.traces import ingestion


async def authorise(ctx: Context, authorization: str, allow_basic: bool = False) -> Caller:
    return require(await authenticate(ctx, authorization, allow_basic), Scope.INGEST)


async def store(
    ctx: Context, caller: Caller, signal: Signal, body: bytes, is_json: bool = False, encoding: str = ""
) -> Message:
    """Decodes and commits an export request. Returns OTLP's response, which names what was left out."""
    batch = await asyncio.to_thread(decode_body, body, signal, is_json, encoding)
    rejections = await ingestion.receive(ctx, caller, batch)
    return _accepted(signal, rejections, losses.warning(batch.records))


def refusal(error: Exception) -> Problem:
    if isinstance(error, UnreadableTraces):
        return ingestion.unreadable("request", error)
    return as_problem(error)


def _accepted(signal: Signal, rejections: list[Rejection], warning: str) -> Message:
    if signal is Signal.TRACES:
        message = "; ".join(filter(None, (summarise(rejections), warning)))
        spans = ExportTracePartialSuccess(rejected_spans=len(rejections), error_message=message)
        return ExportTraceServiceResponse(partial_success=spans if message else None)
    logs = ExportLogsPartialSuccess(rejected_log_records=len(rejections), error_message=summarise(rejections))
    return ExportLogsServiceResponse(partial_success=logs if rejections else None)
