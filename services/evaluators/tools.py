"""The tools that a project's judges could be allowed."""

import asyncio
from collections.abc import Sequence

from pydantic import BaseModel, JsonValue

from engine.access import Caller
from engine.approvals import ApprovalRule
from engine.judge.builtin_tools import BUILT_IN
from engine.judge.tools import Tool, ToolError, ToolListing, ToolPolicy, server_of
from engine.validation import Invalid
from services.context import Context
from services.paging import Page
from services.problems import Problem


class ToolView(BaseModel):
    name: str
    server: str | None
    description: str
    read_only_hint: bool
    metadata: dict[str, JsonValue]
    requires_approval: bool
    approval_rule: ApprovalRule | None
    admitted_by: list[ToolPolicy]


class ToolList(Page[ToolView]):
    unavailable: dict[str, ToolError]
    """The servers that could not be asked."""
    not_offered: dict[str, str]
    """Why each tool that a server lists, but no judge can be given, is left out."""
    stray_tables: list[str]
    """The config file's tables that name no tool of their server, and so gate nothing."""


async def catalogue(ctx: Context, caller: Caller) -> ToolList:
    listings, unavailable = await ask_servers(ctx, caller, ctx.tools.names(caller.project.name))
    stray = [table for server, listed in listings.items() for table in ctx.tools.stray_tables(server, listed)]
    views = [
        ToolView(
            **vars(tool),
            server=server_of(tool.name),
            approval_rule=ctx.tools.approval_rule(tool.name),
            admitted_by=[policy for policy in ToolPolicy if tool.meets(policy)],
        )
        for tool in _offered(listings).values()
    ]
    return ToolList(
        items=views, unavailable=unavailable, not_offered=_not_offered(listings), stray_tables=stray
    )


async def named(ctx: Context, caller: Caller, names: Sequence[str]) -> dict[str, Tool]:
    """Asks the servers of the named tools for all that they offer. Refuses if one cannot be asked."""
    listings = await require_listings(ctx, caller, names)
    reasons = _not_offered(listings)
    for index, name in enumerate(names):
        if name in reasons:
            raise Invalid(f"config.allowed_tools[{index}]", f"{name} is not offered: {reasons[name]}.")
    return _offered(listings)


async def require_listings(ctx: Context, caller: Caller, names: Sequence[str]) -> dict[str, ToolListing]:
    """Lists those servers of the named tools or checks that the project may use."""
    servers = {server_of(name) for name in names}
    listings, unavailable = await ask_servers(
        ctx, caller, [s for s in ctx.tools.names(caller.project.name) if s in servers]
    )
    for server, error in unavailable.items():
        if error is ToolError.UNAUTHORIZED:
            detail = (
                f"The tool server {server} refused Jurat's credentials (HTTP 401 or 403). An operator must "
                f"correct the headers under [tool_servers.{server}] and restart Jurat."
            )
            raise Problem(400, "tool_server_unauthorized", detail)
    if unavailable:
        detail = f"The tool server {min(unavailable)} did not answer, so its tools cannot be checked. Retry."
        raise Problem(503, "tool_server_unavailable", detail)
    return listings


async def ask_servers(
    ctx: Context, caller: Caller, servers: list[str]
) -> tuple[dict[str, ToolListing], dict[str, ToolError]]:
    requests = (ctx.tools.list_tools(caller.project.name, server) for server in servers)
    answers = list(zip(servers, await asyncio.gather(*requests), strict=True))
    listings = {server: answer for server, answer in answers if isinstance(answer, ToolListing)}
    return listings, {server: answer for server, answer in answers if isinstance(answer, ToolError)}


def _offered(listings: dict[str, ToolListing]) -> dict[str, Tool]:
    return BUILT_IN | {tool.name: tool for listed in listings.values() for tool in listed}


def _not_offered(listings: dict[str, ToolListing]) -> dict[str, str]:
    return {name: reason for listed in listings.values() for name, reason in listed.not_offered.items()}
