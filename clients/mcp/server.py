"""One MCP server: its tools as a judge sees them, and one call of a tool or a user's check."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import TypeVar, cast

import mcp.types as wire
from mcp import Client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from pydantic import JsonValue

from clients.mcp.config import ToolServerConfig
from clients.mcp.connection import Connection
from clients.mcp.listing import Listing, read_listing
from clients.mcp.results import output_of, output_of_error
from engine.evaluations.outcomes import ErrorType, Failed
from engine.evaluators.code import CodeConfig
from engine.judge.tool_schemas import restore_names
from engine.judge.tools import ToolError, ToolListing, ToolOutput, ToolPolicy

T = TypeVar("T")

_CHECK_ERRORS = {
    ToolError.TIMEOUT: ErrorType.CHECK_TIMEOUT,
    ToolError.UNAVAILABLE: ErrorType.CHECK_UNAVAILABLE,
    ToolError.UNAUTHORIZED: ErrorType.CHECK_NOT_CONFIGURED,
}


class ToolServer:
    """Manages connections. All calls share one stdio process, but each gets its own HTTP connection."""

    def __init__(self, name: str, config: ToolServerConfig) -> None:
        self._name = name
        self._config = config
        self._probe = False
        self._shared: Connection | None = None
        self._open: set[Connection] = set()

    async def list_tools(self) -> ToolListing | ToolError:
        async def return_listing(_: Client, listing: Listing) -> Listing:
            return listing

        found = await self._with_listing({}, return_listing)
        return found if isinstance(found, ToolError) else await asyncio.to_thread(found.offered)

    async def call(
        self, name: str, arguments: dict[str, JsonValue], policy: ToolPolicy, headers: Mapping[str, str]
    ) -> ToolOutput:
        async def run(client: Client, listing: Listing) -> ToolOutput:
            own_name, tool = listing.callable.get(name, ("", None))
            if tool is None or not tool.meets(policy):
                return ToolOutput(error=ToolError.NOT_ALLOWED)
            return await _call_tool(client, own_name, restore_names(tool.input_schema, arguments), headers)

        outcome = await self._with_listing(headers, run)
        return ToolOutput(error=outcome) if isinstance(outcome, ToolError) else outcome

    async def call_check(
        self, config: CodeConfig, arguments: dict[str, JsonValue], headers: Mapping[str, str]
    ) -> str | Failed:
        """Sends the subject only if the server still has the code that the version pins."""

        async def run(client: Client, listing: Listing) -> str | Failed:
            own_name, check = listing.checks.get(config.check, ("", None))
            if check is None or check.code_digest != config.code_digest:
                return Failed(ErrorType.CODE_CHANGED if check else ErrorType.CHECK_NOT_CONFIGURED)
            output = await _call_tool(client, own_name, arguments, headers)
            return Failed(ErrorType.CHECK_CRASHED) if output.error else output.text

        outcome = await self._with_listing(headers, run)
        return Failed(_CHECK_ERRORS[outcome]) if isinstance(outcome, ToolError) else outcome

    async def aclose(self) -> None:
        for connection in self._open:
            connection.close()
        await asyncio.gather(*(connection.task for connection in self._open))

    async def _with_listing(
        self, headers: Mapping[str, str], action: Callable[[Client, Listing], Awaitable[T]]
    ) -> T | ToolError:
        """Lists the tools, and passes them to `action`, which runs at most once.

        A listing gets a second try if a shared process died while idle, or if the server turns out to need
        the other way of connecting.
        """
        deadline = asyncio.get_running_loop().time() + self._config.timeout_seconds
        for _ in range(2):
            shared = self._shared
            connection, listing = self._connection(headers), None
            try:
                async with asyncio.timeout_at(deadline), connection.use() as client:
                    listing = await read_listing(client, self._name, self._config)
                    outcome = await action(client, listing)
                    return ToolError.UNAUTHORIZED if connection.is_unauthorized else outcome
            except TimeoutError:
                connection.retire()
                return ToolError.TIMEOUT
            except Exception:  # whatever the SDK raises, its text may quote content
                connection.retire()
                if connection.is_unauthorized:
                    return ToolError.UNAUTHORIZED
                if listing is not None or (
                    connection is not shared and connection.probe == connection.probe_next
                ):
                    break
            finally:
                self._probe = connection.probe_next
                if self._config.url:
                    connection.retire()
        return ToolError.UNAVAILABLE

    def _connection(self, headers: Mapping[str, str]) -> Connection:
        if self._shared and not self._shared.is_retired:
            return self._shared
        connection = Connection(self._name, self._config, headers, self._probe)
        self._open.add(connection)
        connection.task.add_done_callback(lambda _: self._open.discard(connection))
        self._shared = connection if self._config.command else None
        return connection


async def _call_tool(
    client: Client, name: str, arguments: dict[str, JsonValue], headers: Mapping[str, str]
) -> ToolOutput:
    try:
        return output_of(
            await client.call_tool(name, arguments, meta=cast(wire.RequestParamsMeta, dict(headers)))
        )
    except (ConnectionClosedError, SessionNotFoundError):
        raise
    except MCPError as error:
        return output_of_error(error)
