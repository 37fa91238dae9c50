import math
from contextlib import suppress
from typing import Annotated

import typer

from cli.connection import connect
from cli.output import AsJson, Limit, moment, plain, print_json, print_list, say
from cli.references import Kind, version_name
from cli.selections import filters_of, where_values
from cli.summary_output import coverage, interval
from jurat.client import Json, segment
from jurat.errors import JuratError
from jurat.references import version_ref

app = typer.Typer()
monitors = typer.Typer(name="monitors", help="Be told when quality drops.", no_args_is_help=True)
webhooks = typer.Typer(name="webhooks", help="Test webhooks, and list their messages.", no_args_is_help=True)
app.add_typer(monitors)
app.add_typer(webhooks)

_PATH = "/evaluation/monitors"


@monitors.command("set")
def set_monitor(
    name: str,
    evaluator: Annotated[
        str, typer.Argument(metavar="EVALUATOR@VERSION", help="Or score:NAME, for an outside score.")
    ],
    floor: Annotated[str | None, typer.Option(help="Fire below this, such as 0.8.")] = None,
    ceiling: Annotated[str | None, typer.Option(help="Fire above this. A cost may be '$0.25'.")] = None,
    window: Annotated[str, typer.Option(help="How far back it looks.")] = "1h",
    min_count: Annotated[int, typer.Option(help="With fewer results in the window, it has no data.")] = 30,
    statistic: Annotated[
        str | None, typer.Option(help="pass_rate, mean or a percentile such as p95.")
    ] = None,
    criterion: Annotated[str | None, typer.Option(help="Watch only this criterion of a judge.")] = None,
    choice: Annotated[str | None, typer.Option(help="Watch the share that has this choice or word.")] = None,
    kind: Annotated[Kind, typer.Option(help="What was scored.")] = "run",
    where: Annotated[list[str] | None, typer.Option(help="NAME=VALUE, of the run. Repeat it.")] = None,
    disabled: Annotated[bool, typer.Option("--disabled", help="Write it paused.")] = False,
    as_json: AsJson = False,
) -> None:
    """Make a monitor, or replace the one of this name."""
    score = evaluator.removeprefix("score:")
    body = {
        "monitor_id": name,
        **({"score": score} if score != evaluator else {"evaluator": version_ref(evaluator)}),
        "criterion": criterion,
        "choice": choice,
        "subject_kind": kind,
        "statistic": statistic,
        "window": window,
        "floor": _number_or_dollars(floor),
        "ceiling": _number_or_dollars(ceiling),
        "min_count": min_count,
        "where": where_values(where),
        "enabled": not disabled,
    }
    monitor = connect().put(_PATH, body)
    if as_json:
        print_json(monitor)
    else:
        say(f"Monitor {name} holds {_watched(monitor)} to {_limit(monitor)}.")


@monitors.command("list")
def list_monitors(as_json: AsJson = False) -> None:
    """Show each monitor's state, and its window as it is now."""
    found = list(connect().items(_PATH))
    print_list(
        found,
        as_json,
        {
            "MONITOR": "monitor_id",
            "STATE": "state",
            "SINCE": lambda row: moment(row["changed_at"]),
            "EVALUATOR": _watched,
            "HOLDS IT TO": _limit,
            "NOW (95%)": _value,
            "SCORED": lambda row: coverage(row["figures"]),
        },
        "No monitors. Make one with `jurat monitors set NAME EVALUATOR@VERSION --floor 0.8`.",
    )
    for monitor in () if as_json else found:
        if monitor["state"] == "firing":
            name, why = monitor["monitor_id"], monitor["why"]
            said = f"When {name} fired: {why['summary']} " if why else ""
            say(f"{said}See `jurat why --monitor {name}`.")


@monitors.command("delete")
def delete_monitor(name: str) -> None:
    """Remove a monitor. No webhook is sent for that."""
    connect().request("DELETE", f"{_PATH}/{segment(name)}")
    say(f"Deleted monitor {name}.")


@webhooks.command("list")
def list_deliveries(
    state: Annotated[str | None, typer.Option(help="pending, delivered or abandoned.")] = None,
    limit: Limit = 50,
    as_json: AsJson = False,
) -> None:
    """List the last week's deliveries, newest first."""
    print_list(
        connect().items("/webhook-deliveries", limit, state=state),
        as_json,
        {
            "CREATED": lambda row: moment(row["created_at"]),
            "EVENT": "event_type",
            "WEBHOOK": "webhook",
            "STATE": "state",
            "ATTEMPTS": "attempts",
            "LAST FAULT": "last_fault",
            "NEXT TRY": lambda row: moment(row["due_at"]),
            "MESSAGE": "message_id",
        },
        "No deliveries. An operator lists webhooks under [webhooks] in the config file.",
    )


@webhooks.command("test")
def send_test_messages(
    name: Annotated[str | None, typer.Argument(help="By default, each of the project's webhooks.")] = None,
    as_json: AsJson = False,
) -> None:
    """Send a test message, and say what the receiver answered."""
    found = connect().request("POST", "/webhook-tests", json={"webhook": name}, timeout=120)
    if as_json:
        print_json(found)
    for test in () if as_json else found["items"]:
        say(f"{test['webhook']} ({test['format']}): {test['detail']} {test['remedy'] or ''}".strip())
    if not found["items"]:
        raise JuratError("This project has no webhook. An operator lists them in the workers' config file.")
    if not all(test["delivered"] for test in found["items"]):
        raise typer.Exit(1)


def _number_or_dollars(text: str | None) -> float | str | None:
    if text is None or text.startswith("$"):
        return text
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    raise JuratError("A floor or a ceiling is a finite number, or dollars such as '$0.25'.")


def _watched(monitor: Json) -> str:
    whole = version_name(monitor) if monitor["evaluator"] else f"score:{monitor['score']}"
    return "/".join(filter(None, (whole, monitor.get("criterion"), monitor.get("choice"))))


def _is_share(monitor: Json) -> bool:
    return monitor["statistic"] == "pass_rate" or "choice" in monitor


def _value(monitor: Json) -> str | None:
    if monitor["value"] and monitor["statistic"] not in ("mean", "pass_rate"):
        return plain(monitor["value"]["estimate"])
    return interval(monitor["value"], _is_share(monitor))


def _limit(monitor: Json) -> str:
    side, limit = ("most", monitor["ceiling"]) if monitor["floor"] is None else ("least", monitor["floor"])
    statistic = "share" if "choice" in monitor else monitor["statistic"].replace("_", " ")
    amount = f"{limit * 100:g}%" if _is_share(monitor) else f"{limit:,.12g}"
    return ", ".join(
        [f"a {statistic} of at {side} {amount} over {monitor['window']}", *(filters_of(monitor) or ())]
    )
