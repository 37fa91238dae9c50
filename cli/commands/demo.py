from typing import TYPE_CHECKING, Annotated

import typer

from cli.commands.server import Port
from cli.output import print_fields, say

if TYPE_CHECKING:
    from server.demo.server import DemoServer

app = typer.Typer()


@app.command()
def demo(
    keep: Annotated[bool, typer.Option("--keep", help="Leave it running to explore, until Ctrl-C.")] = False,
    port: Port = 0,
) -> None:
    """Score bundled traces on a throwaway Jurat. ANTHROPIC_API_KEY or OPENAI_API_KEY makes the judge real."""
    from cli.walkthrough import explain_drop, walk_through
    from server import process
    from server.demo import sample_data, server

    def steps(on: "DemoServer") -> None:
        runs, releases = walk_through(on), explain_drop(on)
        if keep:
            say("\nAdding copies of these runs, sampling rules, a monitor and two experiments...")
            sample_data.add_sample_data(on, runs, releases)
            _invite(on)
        else:
            say("\nExplore it with `jurat demo --keep`, or start your own with `jurat dev`.")

    listener = process.listen("127.0.0.1", port)
    process.run(lambda stop: server.run(steps, listener, keep, stop), "warning")


def _invite(on: "DemoServer") -> None:
    say("\nThe demo is still running. Ctrl-C stops it and deletes its data.", "bold")
    print_fields(
        {"Console": on.jurat.url, "Sign in with": on.jurat.key, "Temporal's UI": on.jurat.temporal_ui_url}
    )
    say(f"For the commands: export JURAT_URL={on.jurat.url} JURAT_API_KEY={on.jurat.key}")
