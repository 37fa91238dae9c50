"""Offers a file's checks as an MCP server, on standard input and output or over HTTP."""

import asyncio
import hmac
import json
from collections.abc import Callable
from typing import Any

import mcp.types as wire
import uvicorn
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError
from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from jurat.checks.pool import LoadError, Pool

MAX_CALL_SECONDS = 3600
"""Jurat cancels a call at its own timeout. This ends one whose cancellation never came."""
_MAX_REQUEST_BYTES = 256 << 20
_TRACE_HEADERS = ("traceparent", "baggage")


def build(pool: Pool, log: Callable[[str], None]) -> Server[Any]:
    """`log` is given a line for each failure. It never quotes a subject."""

    async def list_tools(_: object, __: object) -> wire.ListToolsResult:
        try:
            checks = await pool.describe()
        except LoadError as error:
            log(str(error))
            raise MCPError(wire.INTERNAL_ERROR, "The file of checks could not be loaded.") from None
        tools = [
            {
                "name": name,
                "description": each["description"],
                "inputSchema": {"type": "object"},
                "_meta": {"jurat/check": each["config"]},
            }
            for name, each in checks.items()
        ]
        return wire.ListToolsResult.model_validate({"tools": tools})

    async def call_tool(_: object, params: wire.CallToolRequestParams) -> wire.CallToolResult:
        headers = {name: str(value) for name, value in (params.meta or {}).items() if name in _TRACE_HEADERS}
        reply = await asyncio.wait_for(
            pool.call(params.name, params.arguments or {}, headers), MAX_CALL_SECONDS
        )
        if fault := fault_in(reply):
            log(f"{params.name}: {fault}")
        text = reply.get("error") or json.dumps(reply)
        return wire.CallToolResult(
            content=[wire.TextContent(type="text", text=text)], is_error="error" in reply
        )

    return Server("jurat-checks", on_list_tools=list_tools, on_call_tool=call_tool)


def fault_in(reply: dict[str, Any]) -> str | None:
    if isinstance(value := reply.get("value"), dict):
        return f"It returned {value['invalid']}. Return a boolean, a number, a choice or jurat.CANNOT_TELL."
    return f"{reply['error']}." if "error" in reply else None


async def serve_stdio(server: Server[Any]) -> None:
    async with stdio_server() as (requests, replies):
        await server.run(requests, replies, server.create_initialization_options())


async def serve_http(server: Server[Any], host: str, port: int, token: str | None) -> None:
    app: ASGIApp = server.streamable_http_app(
        stateless_http=True,
        json_response=True,
        json_cancel_on_disconnect=True,
        host=host,
        max_request_body_size=_MAX_REQUEST_BYTES,
    )
    config = uvicorn.Config(
        _requiring(token, app) if token else app, host, port, log_level="warning", access_log=False
    )
    await uvicorn.Server(config).serve()


def _requiring(token: str, app: ASGIApp) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        given = Headers(scope=scope).get("authorization", "") if scope["type"] == "http" else None
        is_allowed = given is None or hmac.compare_digest(given.encode(), f"Bearer {token}".encode())
        await (app if is_allowed else Response(status_code=401))(scope, receive, send)

    return guarded
