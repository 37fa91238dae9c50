"""A coding agent's side of `jurat mcp`."""

import json
from contextlib import asynccontextmanager

from mcp import Client

from cli.mcp.replies import MAX_CHARS
from cli.mcp.server import build
from jurat.client import Api


class Agent:
    """Calls the tools, and holds every reply to the limit."""

    def __init__(self, client):
        self.client = client

    async def call(self, name, **arguments):
        return json.loads(await self._text(name, arguments, is_error=False))

    async def error(self, name, **arguments):
        return await self._text(name, arguments, is_error=True)

    async def all_pages(self, name, **arguments):
        pages = [await self.call(name, **arguments)]
        while more := {
            key: pages[-1][f"next_{key}"] for key in ("offset", "cursor") if f"next_{key}" in pages[-1]
        }:
            pages.append(await self.call(name, **arguments, **more))
        return pages

    async def _text(self, name, arguments, is_error):
        reply = await self.client.call_tool(name, arguments)
        [content] = reply.content
        assert bool(reply.is_error) == is_error, content.text
        assert len(content.text) <= MAX_CHARS and reply.structured_content is None
        return content.text


@asynccontextmanager
async def agent_of(jurat):
    async with Client(build(lambda: Api(jurat.server.url, jurat.key))) as client:
        yield Agent(client)
