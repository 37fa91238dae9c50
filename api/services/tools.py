"""The tools that a project's judges could be allowed."""

import asyncio
from collections.abc import Iterable

from pydantic import BaseModel, JsonValue

from api.context import Context
from api.paging import Page
from api.problems import Problem
from engine.access import Caller
from engine.judge.builtin_tools import BUILT_IN
from engine.judge.tools import Tool, ToolError, ToolPolicy, server_of


class ToolView(BaseModel):
    name: str
    server: str | None
    description: str
    read_only_hint: bool
    metadata: dict[str, JsonValue]
    requires_approval: bool
    admitted_by: list[ToolPolicy]


class ToolList(Page[ToolView]):
    unavailable: dict[str, ToolError]
    """The servers that could not be asked."""
    stray_tables: list[str]
    """The config file's tables that name no tool of their server, and so gate nothing."""


async def catalogue(ctx: Context, caller: Caller) -> ToolList:
    servers = ctx.tools.names(caller.project.name)
    found, unavailable = await _ask(ctx, caller, servers)
    answered = [server for server in servers if server not in unavailable]
    stray = [table for server in answered for table in ctx.tools.stray_tables(server, found.values())]
    views = [
        ToolView(
            **vars(tool),
            server=server_of(tool.name),
            admitted_by=[policy for policy in ToolPolicy if tool.meets(policy)],
        )
        for tool in found.values()
    ]
    return ToolList(items=views, unavailable=unavailable, stray_tables=stray)


async def named(ctx: Context, caller: Caller, names: Iterable[str]) -> dict[str, Tool]:
    """At least those of `names` that exist, as their servers describe them now."""
    servers = {server_of(name) for name in names}
    found, unavailable = await _ask(
        ctx, caller, [s for s in ctx.tools.names(caller.project.name) if s in servers]
    )
    if unavailable:
        detail = f"The tool server {min(unavailable)} did not answer, so its tools cannot be checked. Retry."
        raise Problem(503, "tool_server_unavailable", detail)
    return found


async def _ask(
    ctx: Context, caller: Caller, servers: list[str]
) -> tuple[dict[str, Tool], dict[str, ToolError]]:
    answers = await asyncio.gather(*(ctx.tools.list_tools(caller.project.name, server) for server in servers))
    listed = {tool.name: tool for answer in answers if isinstance(answer, list) for tool in answer}
    errors = {server: a for server, a in zip(servers, answers, strict=True) if isinstance(a, ToolError)}
    return BUILT_IN | listed, errors
