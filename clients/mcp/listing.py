"""Reads an MCP server's list of tools one tool at a time, so that a bad one hides no other."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from mcp import Client

from clients.mcp.config import ToolServerConfig, ToolSettings, judge_name
from engine.evaluators.code import META_KEY
from engine.judge.tool_schemas import schema_problem
from engine.judge.tools import SERVER_SEPARATOR, OfferedCheck, Tool, ToolListing
from engine.text import storable, storable_json

_MAX_NAME_CHARS = 64
_MAX_DESCRIPTION_CHARS = 4_000
_MAX_PAGES = 100
_AS_SENT = "jurat/tools-as-sent"


@dataclass
class Listing:
    """A server's tools, by the name that a judge knows them under."""

    callable: dict[str, tuple[str, Tool]] = field(default_factory=dict)
    """The server's own name for each tool, and the tool."""
    checks: dict[str, tuple[str, OfferedCheck]] = field(default_factory=dict)
    not_offered: dict[str, str] = field(default_factory=dict)

    def offered(self) -> ToolListing:
        """Returns the callable tools whose schemas a model can be shown. Checking them can take seconds."""
        tools = [tool for _, tool in self.callable.values()]
        problems = {tool.name: problem for tool in tools if (problem := schema_problem(tool.input_schema))}
        usable, checks = (tool for tool in tools if tool.name not in problems), self.checks.values()
        return ToolListing(usable, self.not_offered | problems, (check for _, check in checks))


async def keep_tools_as_sent(message: Any, call_next: Any) -> Any:
    """Middleware that carries a page's tools past the SDK, which would refuse the page for one bad field.

    The SDK is left what it needs for a call: each tool's name, and the properties that may become headers.
    """
    result = await call_next(message)
    if message.method != "tools/list":
        return result
    minimal = []
    for tool in filter(_has_name, result["tools"]):
        properties = _as_map(_as_map(tool.get("inputSchema")).get("properties"))
        schema = {"type": "object", "properties": {name: _as_map(each) for name, each in properties.items()}}
        minimal.append({"name": tool["name"], "inputSchema": schema})
    return {**result, "tools": minimal, "_meta": {_AS_SENT: result["tools"]}}


async def read_listing(client: Client, server: str, config: ToolServerConfig) -> Listing:
    listing = Listing()
    entries, accepted, is_complete = await _pages(client)
    if not is_complete:
        listing.not_offered[f"{server}{SERVER_SEPARATOR}*"] = f"only {_MAX_PAGES} pages of tools are read"
    by_name: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
    for number, entry in enumerate(entries, 1):
        if not _has_name(entry):
            listing.not_offered[f"{server}{SERVER_SEPARATOR}#{number}"] = "it has no name"
        elif entry not in (same_name := by_name[judge_name(server, entry["name"])]):
            same_name.append(entry)
    settings = {judge_name(server, tool): table for tool, table in config.tools.items()}
    for name, [entry, *others] in by_name.items():
        if len(name) > _MAX_NAME_CHARS:
            listing.not_offered[name[:200]] = f"its full name is over {_MAX_NAME_CHARS} characters"
        elif others:
            listing.not_offered[name] = "two of the server's tools have this name"
        elif not isinstance(entry.get("inputSchema"), dict | None):
            listing.not_offered[name] = "its input schema is not a JSON object"
        elif entry["name"] not in accepted:
            listing.not_offered[name] = "its input schema has an invalid x-mcp-header"
        else:
            _add(listing, entry, _tool(name, entry, settings.get(name, ToolSettings())))
    return listing


def _add(listing: Listing, entry: dict[str, Any], tool: Tool) -> None:
    declared = _as_map(entry.get("_meta")).get(META_KEY)
    if not isinstance(declared, dict):
        listing.callable[tool.name] = entry["name"], tool
    elif tool.requires_approval:
        listing.not_offered[tool.name] = "it is a check, and a check cannot wait for approval"
    else:
        listing.checks[tool.name] = (
            entry["name"],
            OfferedCheck(tool.name, tool.description, _as_map(storable_json(declared))),
        )


async def _pages(client: Client) -> tuple[list[Any], set[str], bool]:
    """Returns the tools as they were sent, the names that the SDK kept, and whether the list ended."""
    entries: list[Any] = []
    accepted: set[str] = set()
    cursor, cursors = None, set()
    for _ in range(_MAX_PAGES):
        page = await client.list_tools(cursor=cursor)
        entries += (page.meta or {})[_AS_SENT]
        accepted.update(tool.name for tool in page.tools)
        if not (cursor := page.next_cursor) or cursor in cursors:
            return entries, accepted, True
        cursors.add(cursor)
    return entries, accepted, False


def _tool(name: str, entry: dict[str, Any], settings: ToolSettings) -> Tool:
    description = entry.get("description")
    return Tool(
        name=name,
        description=storable(description[:_MAX_DESCRIPTION_CHARS]) if isinstance(description, str) else "",
        input_schema=entry.get("inputSchema") or {},
        read_only_hint=_as_map(entry.get("annotations")).get("readOnlyHint") is True,
        metadata=settings.metadata,
        requires_approval=settings.requires_approval,
    )


def _has_name(entry: object) -> bool:
    name = _as_map(entry).get("name")
    return isinstance(name, str) and bool(name)


def _as_map(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
