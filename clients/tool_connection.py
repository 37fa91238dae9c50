"""One connection to an MCP server, over stdio or streamable HTTP."""

import asyncio
import contextvars
import logging
import os
from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path
from typing import Any

import anyio
import httpx2
import structlog
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from pydantic import SecretStr

from clients.tool_config import ToolServerConfig

MAX_RESPONSE_BYTES = 8 * 2**20

log = structlog.get_logger(__name__)

# The SDK's own messages quote what a server sent, at every level.
for _name in ("mcp", "client"):
    logging.getLogger(_name).setLevel(logging.CRITICAL + 1)


class Connection:
    """Held by a task of its own: the SDK must close it in the task that opened it, which can be slow."""

    def __init__(self, server: str, config: ToolServerConfig, headers: Mapping[str, str]) -> None:
        self.is_retired = False
        self._server = server
        self._client: Client | None = None
        self._users = 0
        self._settled = asyncio.Event()
        self._scope = anyio.CancelScope()
        transport = _http(config.url, config, headers) if config.url else _stdio(config)
        self.task = asyncio.create_task(self._hold(transport), context=contextvars.Context())

    @asynccontextmanager
    async def use(self) -> AsyncIterator[Client]:
        self._users += 1
        try:
            await self._settled.wait()
            if self._client is None:
                raise ConnectionError
            yield self._client
        finally:
            self._users -= 1
            if self.is_retired:
                self.retire()

    def retire(self) -> None:
        """Closes it once the calls in flight have ended."""
        self.is_retired = True
        if not self._users:
            self.close()

    def close(self) -> None:
        self._scope.cancel()

    async def _hold(self, transport: AbstractAsyncContextManager[Any]) -> None:
        client = Client(transport, cache=None, validate_tool_results=False, middleware=[_literal_hints])
        try:
            with self._scope:
                async with client:
                    self._client = client
                    self._settled.set()
                    await anyio.sleep_forever()
        except Exception as error:
            log.warning("tool_server_unreachable", server=self._server, error=_first_cause(error))
        finally:
            self._client = None
            self.is_retired = True
            self._settled.set()


def _first_cause(error: BaseException) -> str:
    return _first_cause(error.exceptions[0]) if isinstance(error, ExceptionGroup) else type(error).__name__


async def _literal_hints(message: Any, call_next: Any) -> Any:
    """The SDK would read "yes" or 1 as a true hint."""
    result = await call_next(message)
    if message.method == "tools/list":
        for tool in result["tools"]:
            if hints := tool.get("annotations"):
                hints["readOnlyHint"] = hints.get("readOnlyHint") is True
    return result


@asynccontextmanager
async def _stdio(config: ToolServerConfig) -> AsyncIterator[Any]:
    """The SDK adds only HOME, LOGNAME, PATH, SHELL, TERM and USER to the configured environment."""
    program, *args = config.command or ()
    parameters = StdioServerParameters(command=program, args=args, env=_revealed(config.env), cwd=config.cwd)
    with Path(os.devnull).open("w") as nowhere:  # noqa: ASYNC230
        async with stdio_client(parameters, errlog=nowhere) as streams:
            yield streams


@asynccontextmanager
async def _http(url: str, config: ToolServerConfig, headers: Mapping[str, str]) -> AsyncIterator[Any]:
    http = await asyncio.to_thread(  # loading the trusted certificates blocks
        httpx2.AsyncClient,
        headers={**headers, **_revealed(config.headers), "accept-encoding": "identity"},
        timeout=config.timeout_seconds + 1,
        event_hooks={"response": [_limit_size]},
    )
    async with (
        http,
        streamable_http_client(
            url, http_client=http, max_sse_event_size=MAX_RESPONSE_BYTES, keep_open_on_network_error=True
        ) as streams,
    ):
        yield streams


def _revealed(secrets: Mapping[str, SecretStr]) -> dict[str, str]:
    return {name: value.get_secret_value() for name, value in secrets.items()}


async def _limit_size(response: httpx2.Response) -> None:
    assert isinstance(response.stream, httpx2.AsyncByteStream)
    response.stream = _LimitedStream(response.stream)


class _LimitedStream(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            size += len(chunk)
            if size > MAX_RESPONSE_BYTES:
                raise httpx2.ReadError("The response is too large.")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
