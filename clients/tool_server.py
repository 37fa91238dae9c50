"""One MCP server: its tools as a judge sees them, and one checked call."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar, cast

import mcp.types as wire
from mcp import Client
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from pydantic import JsonValue

from clients.tool_config import ToolServerConfig, ToolSettings, judge_name
from clients.tool_connection import Connection
from engine.judge.tools import Tool, ToolError, ToolOutput, ToolPolicy
from engine.text import canonical_json, storable

MAX_OUTPUT_CHARS = 100_000
_MAX_NAME_CHARS = 64
_MAX_DESCRIPTION_CHARS = 4_000
_MAX_PAGES = 100

_Listing = dict[str, tuple[str, Tool]]
"""By the judge's name for a tool: the server's own name for it, and the tool."""
T = TypeVar("T")


class ToolServer:
    """A stdio server is one process, shared by all calls. An HTTP server gets a connection for each."""

    def __init__(self, name: str, config: ToolServerConfig) -> None:
        self._name = name
        self._config = config
        self._settings = {judge_name(name, tool): settings for tool, settings in config.tools.items()}
        self._shared: Connection | None = None
        self._open: set[Connection] = set()

    async def list_tools(self) -> list[Tool] | ToolError:
        async def tools(_: Client, listing: _Listing) -> list[Tool]:
            return [tool for _, tool in listing.values()]

        return await self._with_listing({}, tools)

    async def call(
        self, name: str, arguments: dict[str, JsonValue], policy: ToolPolicy, headers: Mapping[str, str]
    ) -> ToolOutput:
        async def run(client: Client, listing: _Listing) -> ToolOutput:
            if name not in listing or not listing[name][1].meets(policy):
                return ToolOutput(error=ToolError.NOT_ALLOWED)
            meta = cast(wire.RequestParamsMeta, dict(headers))
            try:
                return _output(await client.call_tool(listing[name][0], arguments, meta=meta))
            except ConnectionClosedError:
                raise
            except MCPError as error:
                bad_arguments = error.code == wire.INVALID_PARAMS
                return ToolOutput(error=ToolError.BAD_ARGUMENTS if bad_arguments else ToolError.FAILED)

        outcome = await self._with_listing(headers, run)
        return ToolOutput(error=outcome) if isinstance(outcome, ToolError) else outcome

    async def aclose(self) -> None:
        for connection in self._open:
            connection.close()
        await asyncio.gather(*(connection.task for connection in self._open))

    async def _with_listing(
        self, headers: Mapping[str, str], then: Callable[[Client, _Listing], Awaitable[T]]
    ) -> T | ToolError:
        """A shared process may have died while idle, so a listing gets a second try. A call never does."""
        deadline = asyncio.get_running_loop().time() + self._config.timeout_seconds
        for _ in range(2 if self._shared and not self._shared.is_retired else 1):
            connection, listing = self._connection(headers), None
            try:
                async with asyncio.timeout_at(deadline), connection.use() as client:
                    listing = await self._list(client)
                    return await then(client, listing)
            except TimeoutError:
                connection.retire()
                return ToolError.TIMEOUT
            except Exception:  # whatever the SDK raises, its text may quote content
                connection.retire()
                if listing is not None:
                    break
            finally:
                if self._config.url:
                    connection.retire()
        return ToolError.UNAVAILABLE

    def _connection(self, headers: Mapping[str, str]) -> Connection:
        if self._shared and not self._shared.is_retired:
            return self._shared
        connection = Connection(self._name, self._config, headers)
        self._open.add(connection)
        connection.task.add_done_callback(lambda _: self._open.discard(connection))
        self._shared = connection if self._config.command else None
        return connection

    async def _list(self, client: Client) -> _Listing:
        """Leaves out a tool whose name is too long for a model's API, or cannot be told from another's."""
        listed: list[wire.Tool] = []
        cursor = None
        for _ in range(_MAX_PAGES):
            page = await client.list_tools(cursor=cursor)
            listed += page.tools
            if not (cursor := page.next_cursor):
                break
        tools = [(tool.name, self._tool(tool)) for tool in listed]
        uses = Counter(tool.name for _, tool in tools)
        return {
            tool.name: (own_name, tool)
            for own_name, tool in tools
            if uses[tool.name] == 1 and len(tool.name) <= _MAX_NAME_CHARS
        }

    def _tool(self, tool: wire.Tool) -> Tool:
        name = judge_name(self._name, tool.name)
        settings = self._settings.get(name, ToolSettings())
        return Tool(
            name=name,
            description=storable(tool.description or "")[:_MAX_DESCRIPTION_CHARS],
            input_schema=tool.input_schema,
            read_only_hint=bool(tool.annotations and tool.annotations.read_only_hint),
            metadata=settings.metadata,
            requires_approval=settings.requires_approval,
        )


def _output(result: wire.CallToolResult) -> ToolOutput:
    text = "\n".join(map(_text_of, result.content))
    if not text and result.structured_content is not None:
        text = canonical_json(result.structured_content)
    if (excess := len(text) - MAX_OUTPUT_CHARS) > 0:
        text = f"{text[:MAX_OUTPUT_CHARS]}\n[{excess} more characters were cut]"
    return ToolOutput(storable(text), ToolError.FAILED if result.is_error else None)


def _text_of(block: Any) -> str:
    match block:
        case (
            wire.TextContent(text=text) | wire.EmbeddedResource(resource=wire.TextResourceContents(text=text))
        ):
            return text
    return f"[{block.type} content was left out]"
