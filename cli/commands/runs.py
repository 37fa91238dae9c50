from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated

import typer

from cli.commands.scores import COLUMNS as SCORE_COLUMNS
from cli.confirming import Yes, confirm
from cli.connection import connect
from cli.erasure_output import merged_copies, print_copies
from cli.output import AsJson, Limit, moment, print_fields, print_json, print_list, print_table, say
from engine.money import dollars
from engine.short_names import short_name
from jurat.client import DELETING_SECONDS, Json, segment
from jurat.errors import JuratError

app = typer.Typer(name="runs", help="List runs, and look inside one.", no_args_is_help=True)

_NAMES = "service, environment, agent_name, status, session_key, metadata, score:NAME or result:EVALUATOR"
_STEP_NAMES = "step:model, step:tool or step:tool_error"
_NO_RUNS = "No runs match. Send traces by OTLP, or use `jurat traces import`."
_DEEPEST_INDENT = 20


@app.command("list")
def list_runs(
    where: Annotated[
        list[str] | None, typer.Option(help=f"NAME=VALUE, for {_NAMES}. Also {_STEP_NAMES}. Repeatable.")
    ] = None,
    since: Annotated[str | None, typer.Option(help="Received since a time, or a span such as 24h.")] = None,
    until: Annotated[str | None, typer.Option(help="Received before a time, or a span ago.")] = None,
    group_by: Annotated[str | None, typer.Option(help=f"Sum the runs up by {_NAMES}.")] = None,
    experiments: Annotated[
        bool | None,
        typer.Option(
            "--experiments/--production",
            help="Only experiments' runs, or only the others. Groups count only the others by default.",
        ),
    ] = None,
    limit: Limit = 50,
    as_json: AsJson = False,
) -> None:
    """List runs, newest first."""
    wanted = {"where": where, "since": since, "until": until, "experiment_run": experiments}
    if group_by is not None:
        _print_groups(
            connect().get("/run-groups", group_by=group_by, **wanted)["items"][:limit], group_by, as_json
        )
        return
    print_list(
        connect().items("/runs", limit, **wanted),
        as_json,
        {
            "RUN": "run_id",
            "RECEIVED": lambda run: moment(run["received_at"]),
            "AGENT": lambda run: run["agent_name"] or run["service"],
            "STATUS": _status,
            "STEPS": "step_count",
            "ERRORS": "error_steps",
            "TIME": lambda run: _time(run["duration_ms"]),
            "TOKENS": _tokens,
            "COST": lambda run: dollars(run["cost_nanos"]),
        },
        _NO_RUNS,
    )


@app.command()
def show(
    run_id: str,
    content: Annotated[bool, typer.Option("--content", help="Also print the transcript.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show a run's steps, and what it lacks for evaluation."""
    api, path = connect(), f"/runs/{segment(run_id)}"
    run = api.get(path)
    if content:
        run["content"] = api.get(f"{path}/content")
    if as_json:
        print_json(run)
        return
    _print_facts(run)
    say("")
    _print_steps(run["steps"])
    if run["scores"]:
        say("\nOutside scores", "bold")
        print_table(run["scores"], SCORE_COLUMNS)
    for gap in run["gaps"]:
        say(f"\n{gap['detail']}", "yellow")
        say(f"  {gap['remedy']}")
    if content:
        _print_content(run["content"])


def _print_groups(groups: list[Json], name: str, as_json: bool) -> None:
    print_list(
        groups,
        as_json,
        {
            name: lambda group: (
                short_name(group["value"]) if name == "status" and group["value"] else group["value"]
            ),
            "RUNS": "runs",
            "FAILED": "failed_runs",
            "MEAN TIME": lambda group: _time(group["mean_duration_ms"]),
            "COST": lambda group: dollars(group["cost_nanos"]),
            "RUNS PRICED": "priced_runs",
        },
        _NO_RUNS,
    )


def _print_facts(run: Json) -> None:
    facts = {
        "Run": run["run_id"],
        "Status": _status(run),
        "Service": run["service"],
        "Environment": run["environment"],
        "Session": run["session_key"],
        "Turn": run["turn_id"],
        "Started": moment(run["started_at"]),
        "Time": _time(run["duration_ms"]),
        "Calls": f"{run['model_calls']} model, {run['tool_calls']} tool",
        "Failed steps": run["error_steps"],
        "Tokens": _tokens(run) or "unknown",
        "Cost": dollars(run["cost_nanos"]) or "unknown",
        "Judge call": run["evaluation_call"] or None,
        "Metadata": [f"{name}={value}" for name, value in run["metadata"].items()] or None,
    }
    print_fields(facts)


def _print_steps(steps: list[Json]) -> None:
    start_ns = min((step["start_ns"] for step in steps), default=0)
    print_table(
        _as_tree(steps),
        {
            "STEP": lambda step: "  " * min(step["depth"], _DEEPEST_INDENT) + _title(step),
            "SPAN": "span_id",
            "OUTCOME": lambda step: short_name(step["outcome"]),
            "START": lambda step: (
                f"+{_time((step['start_ns'] - start_ns) / 1e6)}" if step["start_ns"] else "-"
            ),
            "TIME": lambda step: _time(step["duration_ms"]),
            "TOKENS": _tokens,
            "COST": lambda step: dollars(step["cost_nanos"]),
        },
        "No steps.",
    )


def _print_content(content: Json) -> None:
    if user_id := content.get("user_id"):
        say(f"\nUser {user_id}")
    for passage in content["transcript"]:
        earlier = "(earlier turn)" if passage["earlier_turn"] else None
        say("\n" + " ".join(filter(None, (passage["role"], passage["tool_name"], earlier))), "bold")
        say(passage["text"])
    for reason in content["withheld"].values():
        say(f"\n{reason}", "yellow")


def _as_tree(steps: list[Json]) -> Iterator[Json]:
    children: defaultdict[str | None, list[Json]] = defaultdict(list)
    for step in reversed(steps):
        children[step["parent_step_id"]].append(step)
    pending = [(step, 0) for step in children[None]]
    while pending:
        step, depth = pending.pop()
        yield step | {"depth": depth}
        pending += [(child, depth + 1) for child in children[step["span_id"]]]


def _title(step: Json) -> str:
    operation = short_name(step["canonical_operation"])
    return f"{operation} {step['tool_name'] or step['model'] or step['name'].removeprefix(f'{operation} ')}"


def _status(run: Json) -> str:
    status: str = run["status"] or ("unknown" if run["has_root"] else "no root")
    notes = {
        "settling": not run["settled"],
        "spans lost": run.get("lost_spans"),
        "spans not understood": run.get("unread_spans"),
        "values dropped": run.get("trimmed_spans"),
        "experiment": run["experiment_run"],
    }
    shown = ", ".join(note for note, applies in notes.items() if applies)
    return short_name(status) + (f" ({shown})" if shown else "")


def _time(ms: float | None) -> str | None:
    if ms is None:
        return None
    return f"{ms:.0f} ms" if ms < 1000 else f"{ms / 1000:,.1f} s"


def _tokens(holder: Json) -> str | None:
    counts = ((holder["input_tokens"], "in"), (holder["output_tokens"], "out"))
    return ", ".join(f"{count:,} {side}" for count, side in counts if count is not None) or None


@app.command()
def erase(
    run_ids: Annotated[list[str] | None, typer.Argument(metavar="[RUN_ID]...")] = None,
    session: Annotated[str | None, typer.Option(help="Erase every run of this session.")] = None,
    copies: Annotated[
        bool,
        typer.Option(
            "--copies", help="Also erase the session's later turns, and dataset items made from them."
        ),
    ] = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Erase runs' content for good, with what judges wrote about it, and name the copies. Scores stay."""
    wanted = list(dict.fromkeys(run_ids or ()))
    if not wanted and session is None:
        raise JuratError("Name the runs to erase, or their session with --session.", 2)
    named = [f"{len(wanted)} run{'s' * (len(wanted) > 1)}"] * bool(wanted) + ["the session"] * bool(session)
    confirm(yes, "Erasing", f"Erase the content of {' and '.join(named + ['all copies'] * copies)} for good?")
    paths = [f"/runs/{segment(run_id)}/content" for run_id in wanted]
    if session is not None:
        paths.insert(0, f"/sessions/{segment(session)}/content")
    api, answers = connect(), []
    try:
        for path in paths:
            answers.append(api.request("DELETE", path, {"copies": copies or None}, DELETING_SECONDS))
    finally:
        _print_erased(answers, copies, as_json)


def _print_erased(answers: list[Json], with_copies: bool, as_json: bool) -> None:
    erased = [run for answer in answers for run in answer.get("runs", [answer])]
    name = "copies_erased" if with_copies else "copies_left"
    copies = merged_copies(answers, name, [run["run_id"] for run in erased])
    if as_json:
        rows = [{key: value for key, value in run.items() if key != name} for run in erased]
        print_json({"items": rows} | ({name: copies} if copies else {}))
        return
    columns = {
        "ERASED RUN": "run_id",
        "NOTES": "notes",
        "COMMENTS": "comments",
        "EXAMPLES": "examples",
        "EXPLANATIONS": "explanations",
        "APPROVALS": "approvals",
        "JOBS": "jobs",
        "EVALUATIONS STOPPED": "evaluations_stopped",
    }
    print_table(erased, columns, "Nothing was erased.")
    if copies:
        print_copies(copies, with_copies)
