"""The OTLP/HTTP receivers. Replies are OTLP's own messages, in the request's encoding."""

from fastapi import APIRouter, Request, Response
from google.protobuf.json_format import MessageToJson
from google.protobuf.message import Message
from starlette.requests import ClientDisconnect

from api.dependencies import AppContext
from api.otlp import exports
from engine.traces import limits
from engine.traces.records import Signal, TooLarge
from engine.traces.wire.schema import status_class
from services.context import Context
from services.problems import Problem

# The routes enforce the limit themselves, so as to refuse in OTLP's form.
router = APIRouter(include_in_schema=False, max_body_size=2 * limits.REQUEST_BYTES)

_JSON = "application/json"
_PROTOBUF = "application/x-protobuf"


@router.post("/v1/traces")
async def export_traces(ctx: AppContext, request: Request) -> Response:
    return await _export(ctx, request, Signal.TRACES)


@router.post("/api/public/otel/v1/traces")
async def export_langfuse_traces(ctx: AppContext, request: Request) -> Response:
    return await _export(ctx, request, Signal.TRACES, allow_basic=True)


@router.post("/v1/logs")
async def export_logs(ctx: AppContext, request: Request) -> Response:
    return await _export(ctx, request, Signal.LOGS)


async def _export(ctx: Context, request: Request, signal: Signal, allow_basic: bool = False) -> Response:
    is_json = _media_type(request) == _JSON
    try:
        caller = await exports.authorise(ctx, request.headers.get("authorization", ""), allow_basic)
        encoding = _encoding(request)
        accepted = await exports.store(ctx, caller, signal, await _body(request), is_json, encoding)
        return _reply(accepted, is_json)
    except ClientDisconnect:
        return Response(status_code=400)
    except Exception as error:
        problem = exports.refusal(error)
    return _reply(status_class()(message=problem.detail), is_json, problem.status, problem.headers)


def _media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


def _encoding(request: Request) -> str:
    if _media_type(request) not in (_JSON, _PROTOBUF, "application/protobuf"):
        raise Problem(415, "unsupported_media_type", f"Send Content-Type: {_PROTOBUF} or {_JSON}.")
    encoding = request.headers.get("content-encoding", "").strip().lower()
    if encoding not in ("", "identity", "none", "gzip", "deflate", "zstd"):
        raise Problem(
            415, "unsupported_media_type", "Compress the body with gzip, zstd or deflate, or not at all."
        )
    return encoding


async def _body(request: Request) -> bytes:
    too_large = TooLarge(f"it is larger than {limits.REQUEST_BYTES // limits.MIB} MiB")
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > limits.REQUEST_BYTES:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limits.REQUEST_BYTES:
            raise too_large
    return bytes(body)


def _reply(
    message: Message, is_json: bool, status: int = 200, headers: dict[str, str] | None = None
) -> Response:
    if is_json:
        return Response(MessageToJson(message, indent=None), status, headers, _JSON)
    return Response(message.SerializeToString(), status, headers, _PROTOBUF)
