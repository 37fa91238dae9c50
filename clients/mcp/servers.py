"""The MCP servers that the operator lists, and the only way to their tools and checks."""

import asyncio
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager, nullcontext
from importlib import import_module
from typing import TYPE_CHECKING

from pydantic import JsonValue

from clients.mcp.config import ToolServerConfig, judge_name
from engine.approvals import ApprovalRule
from engine.evaluations.outcomes import ErrorType, Failed
from engine.evaluators.code import CodeConfig
from engine.judge.tools import ToolError, ToolListing, ToolOutput, ToolPolicy, server_of

if TYPE_CHECKING:
    from clients.mcp.server import ToolServer


class ToolServers:
    """Lists and calls the tools that a project, given by name, may use. Only cancellation is raised."""

    def __init__(self, configs: Mapping[str, ToolServerConfig]) -> None:
        self._configs = dict(configs)
        self._servers: dict[str, ToolServer] = {}
        self._turns = {name: asyncio.Semaphore(each.max_concurrent_checks) for name, each in configs.items()}
        self._rules = {
            judge_name(server, tool): settings.approval_rule
            for server, config in configs.items()
            for tool, settings in config.tools.items()
            if settings.requires_approval
        }

    def names(self, project: str) -> list[str]:
        return sorted(name for name, config in self._configs.items() if config.serves(project))

    def requires_approval(self, tool: str) -> bool:
        return tool in self._rules

    def approval_rule(self, tool: str) -> ApprovalRule | None:
        return self._rules.get(tool)

    def stray_tables(self, server: str, listed: ToolListing) -> list[str]:
        """Finds the config file's tables for tools that the server does not list. They have no effect."""
        names = {tool.name for tool in listed} | listed.not_offered.keys() | listed.checks.keys()
        return [
            f"[tool_servers.{server}.tools.{tool}]"
            for tool in self._configs[server].tools
            if judge_name(server, tool) not in names
        ]

    async def list_tools(self, project: str, server: str) -> ToolListing | ToolError:
        """Lists a server's tools. It asks the server every time, so the read-only hints are current."""
        if server not in self.names(project):
            return ToolError.NOT_ALLOWED
        return await (await self._server(server)).list_tools()

    async def call(
        self,
        project: str,
        tool: str,
        arguments: JsonValue,
        policy: ToolPolicy,
        approved: bool,
        headers: Mapping[str, str],
    ) -> ToolOutput:
        """Runs the tool at most once, and only if it meets `policy` now. Even an error's text is content."""
        server = server_of(tool)
        if not server or server not in self.names(project) or (self.requires_approval(tool) and not approved):
            return ToolOutput(error=ToolError.NOT_ALLOWED)
        if not isinstance(arguments, dict):
            return ToolOutput(error=ToolError.BAD_ARGUMENTS)
        return await (await self._server(server)).call(tool, arguments, policy, headers)

    def turn_for(self, check: str) -> AbstractAsyncContextManager[object]:
        """Hold this while calling a check. Queueing at its server would use up the call's timeout."""
        return self._turns.get(server_of(check) or "") or nullcontext()

    async def call_check(
        self, project: str, config: CodeConfig, arguments: dict[str, JsonValue], headers: Mapping[str, str]
    ) -> str | Failed:
        """Returns the check's reply, which is content."""
        server = server_of(config.check)
        if not server or server not in self.names(project):
            return Failed(ErrorType.CHECK_NOT_CONFIGURED)
        return await (await self._server(server)).call_check(config, arguments, headers)

    async def warm_up(self) -> None:
        """Imports the SDK now, so that this is not taken from an evaluation's time. It starts no server."""
        for name in self._configs:
            await self._server(name)

    async def aclose(self) -> None:
        servers, self._servers = self._servers, {}
        await asyncio.gather(*(server.aclose() for server in servers.values()))

    async def _server(self, name: str) -> "ToolServer":
        if name not in self._servers:
            # Importing the SDK takes about a second, so it happens on first use and off the event loop.
            module = await asyncio.to_thread(import_module, "clients.mcp.server")
            self._servers.setdefault(name, module.ToolServer(name, self._configs[name]))
        return self._servers[name]
