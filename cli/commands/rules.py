from typing import Annotated

import typer

from cli.connection import connect
from cli.output import AsJson, Column, moment, print_fields, print_json, print_list, say
from cli.references import Kind, VersionArgument, version_name
from cli.selections import MaxAwaiting, ProviderSpans, Tool, Where, filters_of, percent, selection
from engine.short_names import short_name
from engine.times import parse_duration
from jurat.client import Api, Json
from jurat.errors import JuratError
from jurat.references import version_ref

app = typer.Typer(name="rules", help="Score a share of live traffic.", no_args_is_help=True)

_PATH = "/evaluation/sampling-rules"
_Kind = Annotated[Kind | None, typer.Option(help="Which rule, if the version has several.")]
_TERMS = (
    *("subject_kind", "sampling_rate", "per_tick_limit", "filters", "where", "idle_seconds"),
    *("include_provider_span_only", "max_awaiting_approval", "delay", "paged"),
)


@app.command("set")
def set_rule(
    evaluator: VersionArgument,
    rate: Annotated[float, typer.Option(help="The share to score, from 0 to 1.")],
    per_tick_limit: Annotated[
        int | None, typer.Option(help="The most to start a tick.  [default: 50]")
    ] = None,
    where: Where = None,
    tool: Tool = None,
    delay: Annotated[str | None, typer.Option(help="Score each subject this much later, such as 3d.")] = None,
    steps: Annotated[bool, typer.Option("--steps", help="Sample steps, not runs. See --tool.")] = False,
    sessions: Annotated[bool, typer.Option("--sessions", help="Sample idle sessions, not runs.")] = False,
    idle: Annotated[str | None, typer.Option(help="When a session is idle.  [default: 30m]")] = None,
    paged: Annotated[
        bool,
        typer.Option("--paged", help="Score by the page, to keep up with any traffic. Free evaluators only."),
    ] = False,
    max_awaiting_approval: MaxAwaiting = None,
    provider_spans: ProviderSpans = False,
    disabled: Annotated[bool, typer.Option("--disabled", help="Write it switched off.")] = False,
    as_json: AsJson = False,
) -> None:
    """Make or replace a version's rule. It covers the runs that settle from now on."""
    if steps and (sessions or idle):
        raise JuratError("A rule samples steps or sessions. Give one of them.")
    try:
        idle_seconds = parse_duration(idle).total_seconds() if idle else None
    except ValueError as error:
        raise JuratError(f"--idle: {error}") from None
    body = selection(
        where,
        provider_spans,
        tool,
        delay=delay,
        evaluator=version_ref(evaluator),
        subject_kind="session" if sessions or idle else "step" if steps else "run",
        sampling_rate=rate,
        per_tick_limit=per_tick_limit,
        idle_seconds=idle_seconds,
        max_awaiting_approval=max_awaiting_approval,
        enabled=not disabled,
        paged=paged or None,
    )
    _print(connect().put(_PATH, body), as_json)


@app.command("list")
def list_rules(as_json: AsJson = False) -> None:
    """List the rules, each with its last tick and backlog."""
    rules = list(connect().items(_PATH))
    columns: dict[str, Column] = {
        "EVALUATOR": version_name,
        "SAMPLES": _share,
        "WHERE": filters_of,
        "STATE": "state",
        "BACKLOG": lambda rule: rule["backlog"] + rule["over_budget"],
        "RUNNING": "running",
        "LAST TICK": lambda rule: moment(rule["last_tick_at"]),
    }
    print_list(rules, as_json, columns, "No rules, so nothing is scored unasked. Use `jurat rules set`.")
    for rule in () if as_json else rules:
        if rule["state"] != "active" or rule["last_unscored"]:
            say(f"{version_name(rule)}: {rule['reason']}", "yellow")


@app.command()
def show(evaluator: VersionArgument, kind: _Kind = None, as_json: AsJson = False) -> None:
    """Show what a version's rule is doing, or why it is doing nothing."""
    _print(_find(connect(), evaluator, kind), as_json)


@app.command()
def enable(evaluator: VersionArgument, kind: _Kind = None, as_json: AsJson = False) -> None:
    """Switch a rule on. Runs that settled while it was off stay unscored."""
    _print(_switch(evaluator, kind, enabled=True), as_json)


@app.command()
def disable(evaluator: VersionArgument, kind: _Kind = None, as_json: AsJson = False) -> None:
    """Switch a rule off. It keeps its backlog."""
    _print(_switch(evaluator, kind, enabled=False), as_json)


@app.command()
def delete(evaluator: VersionArgument, kind: _Kind = None, as_json: AsJson = False) -> None:
    """Delete a rule and its backlog. Its results stay."""
    api = connect()
    rule = api.request("DELETE", f"{_PATH}/{_find(api, evaluator, kind)['rule_id']}")
    if as_json:
        print_json(rule)
    else:
        say(f"Deleted the rule of {version_name(rule)}. Its results stay.")


def _find(api: Api, text: str, kind: Kind | None) -> Json:
    ref = version_ref(text)
    for rule in (each for each in api.items(_PATH) if kind in (None, short_name(each["subject_kind"]))):
        own = rule["evaluator"]
        if own["evaluator_id"] == ref["evaluator_id"] and ref["version"] in (own["version"], own["digest"]):
            return rule
    raise JuratError(f"{text} has no rule. `jurat rules list` shows those that do.")


def _switch(text: str, kind: Kind | None, enabled: bool) -> Json:
    api = connect()
    rule = _find(api, text, kind)
    terms = {name: rule[name] for name in _TERMS}
    return api.put(_PATH, {**terms, "evaluator": version_ref(version_name(rule)), "enabled": enabled})


def _share(rule: Json) -> str:
    idle = "" if rule["idle_seconds"] is None else f" idle {rule['idle_seconds']:g} s"
    later = f", {rule['delay']} later" if rule["delay"] else ""
    paged = ", by the page" if rule["paged"] else ""
    return f"{percent(rule['sampling_rate'])} of {short_name(rule['subject_kind'])}s{idle}{later}{paged}"


def _print(rule: Json, as_json: bool) -> None:
    if as_json:
        print_json(rule)
        return
    pace = "" if rule["paged"] else f", up to {rule['per_tick_limit']} a tick"
    print_fields(
        {
            "Evaluator": version_name(rule),
            "Samples": _share(rule) + pace,
            "Where": filters_of(rule),
            "State": rule["state"],
            "Reason": rule["reason"],
            "Backlog": rule["backlog"],
            "Running": rule["running"] or None,
            "Awaiting approval": rule["awaiting_approval"] or None,
            "Over budget": rule["over_budget"] or None,
            "Last tick": moment(rule["last_tick_at"]),
            "Last start": moment(rule["last_started_at"]),
            "Rule": rule["rule_id"],
        }
    )
