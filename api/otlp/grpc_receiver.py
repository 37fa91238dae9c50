"""The OTLP/gRPC receiver. Each answer is that of OTLP/HTTP, with gRPC's code for its status."""

import asyncio
import time
from collections.abc import AsyncIterator
from datetime import timedelta
from functools import partial

import grpc
from google.protobuf.message import Message
from google.rpc import error_details_pb2, status_pb2

from api.otlp import exports
from engine.access import Caller
from engine.traces.records import Signal, UnreadableTraces
from services.context import Context
from services.problems import Problem

_SIGNALS = {
    "/opentelemetry.proto.collector.trace.v1.TraceService/Export": Signal.TRACES,
    "/opentelemetry.proto.collector.logs.v1.LogsService/Export": Signal.LOGS,
}
_CODES = {
    400: grpc.StatusCode.INVALID_ARGUMENT,
    401: grpc.StatusCode.UNAUTHENTICATED,
    403: grpc.StatusCode.PERMISSION_DENIED,
    404: grpc.StatusCode.UNIMPLEMENTED,
    # Not RESOURCE_EXHAUSTED, which Python's exporter retries even with no RetryInfo.
    413: grpc.StatusCode.INVALID_ARGUMENT,
    503: grpc.StatusCode.UNAVAILABLE,
}
_NO_METHOD = "Jurat takes OTLP traces and logs only. To stop sending metrics, set OTEL_METRICS_EXPORTER=none."


class GrpcReceiver(grpc.GenericRpcHandler):
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._storing: set[asyncio.Task[Message | Problem]] = set()

    def service(self, details: grpc.HandlerCallDetails) -> "grpc.RpcMethodHandler[bytes, bytes]":
        # As a stream, the one message is not read until the key has been checked.
        return grpc.stream_unary_rpc_method_handler(partial(self._answer, details.method))

    async def aclose(self) -> None:
        """Gives up the exports that are still being stored. None of them has been acknowledged."""
        for task in self._storing:
            task.cancel()
        await asyncio.gather(*self._storing, return_exceptions=True)

    async def _answer(
        self, method: str, _: AsyncIterator[bytes], call: "grpc.aio.ServicerContext[bytes, bytes]"
    ) -> bytes:
        start = time.monotonic()
        try:
            answer = await self._export(method, call)
        except Exception as error:
            answer = exports.refusal(error)
        status = answer.status if isinstance(answer, Problem) else 200
        route = method if method in _SIGNALS else "unmatched"
        self._ctx.metrics.request_answered("POST", route, status, time.monotonic() - start)
        if isinstance(answer, Problem):
            code = _CODES.get(status, grpc.StatusCode.INTERNAL)
            await call.abort(code, answer.detail, _retry_trailers(code, answer))
        return answer.SerializeToString()

    async def _export(self, method: str, call: "grpc.aio.ServicerContext[bytes, bytes]") -> Message | Problem:
        if method not in _SIGNALS:
            return Problem(404, "not_found", _NO_METHOD)
        keys = (str(value) for name, value in call.invocation_metadata() or () if name == "authorization")
        caller = await exports.authorise(self._ctx, next(keys, ""))
        if not isinstance(body := await call.read(), bytes):
            # gRPC has already answered, if it dropped the message as damaged or too large.
            raise UnreadableTraces("it holds no message")
        # gRPC cancels a call at its deadline. Unshielded, a slow export would never be stored.
        task = asyncio.create_task(self._store(caller, _SIGNALS[method], body))
        self._storing.add(task)
        task.add_done_callback(self._storing.discard)
        return await asyncio.shield(task)

    async def _store(self, caller: Caller, signal: Signal, body: bytes) -> Message | Problem:
        """Returns its failure, since the call may no longer be there to catch it."""
        try:
            return await exports.store(self._ctx, caller, signal, body)
        except Exception as error:
            return exports.refusal(error)


def _retry_trailers(code: grpc.StatusCode, problem: Problem) -> tuple[tuple[str, bytes], ...]:
    """`Retry-After` as RetryInfo: in the status, as OTLP specifies, and where Python's exporter reads it."""
    if "Retry-After" not in problem.headers:
        return ()
    retry = error_details_pb2.RetryInfo(retry_delay=timedelta(seconds=int(problem.headers["Retry-After"])))
    status = status_pb2.Status(code=code.value[0], message=problem.detail)
    status.details.add().Pack(retry)
    return (
        ("grpc-status-details-bin", status.SerializeToString()),
        ("google.rpc.retryinfo-bin", retry.SerializeToString()),
    )
