"""An MCP server whose tools behave well and badly: `python tool_server.py LOG [--http]`.

Each call is appended to LOG as a JSON line. `flaky_hint` is read-only until the file `LOG.no_hint` exists.
With `--http` it serves on a free loopback port, and prints its URL.
"""

import json
import os
import socket
import sys
from pathlib import Path


def command(log):
    return [sys.executable, __file__, str(log)]


def calls(log):
    """Each has `tool`, `arguments`, `meta`, `headers` and `pid`."""
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


def withdraw_hint(log):
    Path(f"{log}.no_hint").touch()


def restore_hint(log):
    Path(f"{log}.no_hint").unlink()


def build(log):
    import anyio
    from mcp.server import MCPServer

    class Server(MCPServer):
        async def list_tools(self):
            tools = await super().list_tools()
            hinted = not await anyio.Path(f"{log}.no_hint").exists()
            return [
                tool if hinted or tool.name != "flaky_hint" else tool.model_copy(update={"annotations": None})
                for tool in tools
            ]

        async def call_tool(self, name, arguments, context=None):
            record(name, arguments, context.request_context)
            return await super().call_tool(name, arguments, context)

    def record(name, arguments, context):
        headers = dict(context.request.headers) if context.request else {}
        call = {"tool": name, "arguments": arguments, "meta": context.meta, "headers": headers}
        with log.open("a") as file:
            print(json.dumps({**call, "pid": os.getpid()}), file=file)
        print(name, arguments, file=sys.stderr)

    return with_tools(Server("test"))


def with_tools(server):
    import anyio
    from mcp.types import ToolAnnotations

    read_only = server.tool(annotations=ToolAnnotations(read_only_hint=True), structured_output=False)

    @read_only
    def lookup(query: str = "") -> str:
        """Look something up."""
        return f"found {query}"

    @read_only
    def gated(query: str = "") -> str:
        """Look up something sensitive."""
        return f"found {query}"

    @read_only
    def flaky_hint(query: str = "") -> str:
        return f"found {query}"

    @server.tool()
    def write(query: str = "") -> str:
        return f"wrote {query}"

    @read_only
    def explode(query: str = "") -> str:
        raise RuntimeError(f"exploded on {query}")

    @read_only
    async def hang(query: str = "") -> str:
        await anyio.sleep_forever()

    @read_only
    def flood(size: int = 3_000_000) -> str:
        return "x" * size

    @read_only
    def crash() -> str:
        os._exit(1)

    @read_only
    def environment() -> str:
        return json.dumps(dict(os.environ))

    return server


def serve_http(server):
    import uvicorn

    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
    uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error")).run([listener])


if __name__ == "__main__":
    sys.path.pop(0)  # its neighbours must not shadow the packages that it imports
    server = build(Path(sys.argv[1]))
    serve_http(server) if "--http" in sys.argv else server.run()
