"""Finding the tools and checks that a version calls but that this worker can no longer give its project."""

import asyncio
from collections.abc import Collection, Iterable
from contextlib import suppress

from clients.mcp.servers import ToolServers
from engine.access import Project
from engine.checks import Check, failed
from engine.evaluations.outcomes import ErrorType, Failed, Halt
from engine.evaluations.reasons import RESTORE_TOOLS, reason_for
from engine.evaluators.code import CodeConfig
from engine.evaluators.versions import Version
from engine.judge.tools import ToolError, ToolListing, server_of
from services.context import WorkerContext
from store.evaluators import in_use
from store.tenancy import projects

_LISTING_SECONDS = 30


async def require_tools(
    ctx: WorkerContext, version: Version, project_id: str, ask_servers: bool = False
) -> None:
    """Halts if one of the version's tools is on a server that is not configured for its project.

    With `ask_servers`, also halts if a server answers and no longer lists one.
    """
    if not (wanted := server_tools(version)):
        return
    async with ctx.db.read() as conn:
        project = await projects.get(conn, project_id)
    if missing := await _missing(ctx.tools, project.name, wanted, ask_servers):
        raise Halt(Failed(ErrorType.JUDGE_NOT_CONFIGURED, missing_tools=tuple(sorted(missing))))


async def check_versions(ctx: WorkerContext, among: Iterable[Project]) -> list[Check]:
    """For `jurat doctor`: a failed check for each version in use that lacks a tool."""
    by_project = await asyncio.gather(*(_check_project(ctx, project) for project in among))
    return [check for checks in by_project for check in checks]


def server_tools(version: Version) -> set[str]:
    """The version's tools, without the built-in ones."""
    return {tool.name for tool in version.definition.tools if server_of(tool.name)}


async def _check_project(ctx: WorkerContext, project: Project) -> list[Check]:
    async with ctx.db.read() as conn:
        versions = await in_use.versions_in_use(conn, project.project_id)
    wanted = {name for version in versions for name in server_tools(version)}
    missing = await _missing(ctx.tools, project.name, wanted, ask_servers=True)
    return await _check_code(ctx, project, versions) + [
        failed(
            "tool servers",
            f"{version} of the project {project.name} has tools that are not configured: "
            f"{', '.join(lacking)}.",
            RESTORE_TOOLS,
        )
        for version in versions
        if (lacking := sorted(missing & server_tools(version)))
    ]


async def _check_code(ctx: WorkerContext, project: Project, versions: Iterable[Version]) -> list[Check]:
    """A failed check for each version whose function is gone or has changed."""
    listings: dict[str, ToolListing | ToolError] = {}
    found = []
    for version in versions:
        if not isinstance(config := version.config, CodeConfig):
            continue
        server = server_of(config.check) or ""
        listing = listings[server] = listings.get(server) or await ctx.tools.list_tools(project.name, server)
        offered = listing.checks.get(config.check) if isinstance(listing, ToolListing) else None
        is_down = isinstance(listing, ToolError) and listing is not ToolError.NOT_ALLOWED
        if not (is_down or (offered and offered.code_digest == config.code_digest)):
            remedy = reason_for(Failed(ErrorType.CODE_CHANGED if offered else ErrorType.CHECK_NOT_CONFIGURED))
            found.append(
                failed("tool servers", f"{version} of the project {project.name} cannot run.", remedy)
            )
    return found


async def _missing(tools: ToolServers, project: str, wanted: Collection[str], ask_servers: bool) -> set[str]:
    async def offered_by(server: str) -> set[str]:
        """A server that is not asked, or does not answer, is taken to have its tools still."""
        if ask_servers:
            with suppress(TimeoutError):
                listed = await asyncio.wait_for(tools.list_tools(project, server), _LISTING_SECONDS)
                if isinstance(listed, list):
                    return {tool.name for tool in listed}
        return {name for name in wanted if server_of(name) == server}

    servers = set(tools.names(project)).intersection(map(server_of, wanted))
    return set(wanted).difference(*await asyncio.gather(*map(offered_by, servers)))
