import typer

from cli.connection import connect

app = typer.Typer()


@app.command()
def mcp() -> None:
    """Let a coding agent investigate, as an MCP server on standard input and output."""
    from cli.mcp.server import build

    build(connect).run()
