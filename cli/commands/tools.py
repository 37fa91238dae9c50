import typer

from cli.connection import connect
from cli.output import AsJson, print_json, print_table, say, warn
from jurat.client import TOOL_LISTING_SECONDS, Json

app = typer.Typer(
    name="tools", help="See the tools that this project's judges can be allowed.", no_args_is_help=True
)


@app.command("list")
def list_tools(as_json: AsJson = False) -> None:
    """List each tool, its hints, the tool policies that admit it, and its approval rule."""
    found = connect().request("GET", "/evaluation/tools", timeout=TOOL_LISTING_SECONDS)
    if as_json:
        print_json(found)
        return
    print_table(
        found["items"],
        {
            "TOOL": "name",
            "SERVER": lambda tool: tool["server"] or "(built in)",
            "READ-ONLY HINT": "read_only_hint",
            "METADATA": lambda tool: [f"{name}={value!r}" for name, value in tool["metadata"].items()],
            "ADMITTED BY": "admitted_by",
            "NEEDS APPROVAL": _needs,
        },
    )
    for tool in found["items"]:
        if condition := (tool.get("approval_rule") or {}).get("approve_if"):
            say(f"{tool['name']} is approved with no wait if: {' '.join(condition.split())}")
    for server, error in found["unavailable"].items():
        advice = "Check it in the config file."
        if error == "tool_unauthorized":
            advice = "It refused Jurat's credentials. Correct its headers in the config file."
        warn(f"The server {server} could not be asked ({error}). {advice}")
    for name, reason in found.get("not_offered", {}).items():
        warn(f"{name} is not offered: {reason}.")
    for table in found["stray_tables"]:
        warn(
            f"{table} in the config file names no tool of that server, so it gates nothing. "
            "Use the part of a name above that follows the two underscores."
        )


def _needs(tool: Json) -> list[str]:
    rule = tool.get("approval_rule") or {}
    terms = {
        "yes" if tool["requires_approval"] else "no": True,
        f"{rule.get('approvers')} approvers": rule.get("approvers", 1) > 1,
        "people only": rule.get("people_only"),
        "unless its rule is met": rule.get("approve_if"),
    }
    return [term for term, applies in terms.items() if applies]
