"""The two things that a judge needs before it runs: a content policy and a budget."""

from typing import Annotated

import typer

from cli.connection import connect
from cli.output import AsJson, nanos_in, print_fields, print_json, print_table, say, warn
from engine.money import dollars
from jurat.client import Api, Json, segment
from jurat.errors import JuratError

app = typer.Typer()
policy = typer.Typer(
    name="policy", help="Which recorded content may be read, or sent to a judge.", no_args_is_help=True
)
budget = typer.Typer(
    name="budget", help="Daily caps on judges, for the organisation and each project.", no_args_is_help=True
)
app.add_typer(policy)
app.add_typer(budget)

_POLICY, _BUDGET = "/content-policy", "/evaluation/budget"
_PROJECTS = f"{_BUDGET}/projects"
_KINDS = {"model_transcript": "prompts and answers", "tool_arguments": "tool arguments and results"}
_BOUNDARIES = {"read": "be read through the API and console", "judge_transfer": "be sent to a judge's model"}
_CELL_HELP = (
    "KIND.BOUNDARY, such as model_transcript.judge_transfer; one of the two alone; or all. Repeat it."
)

_Allow = Annotated[list[str] | None, typer.Option(help=_CELL_HELP)]
_Deny = Annotated[list[str] | None, typer.Option(help="The same. It wins over --allow.")]
_Evaluations = Annotated[int | None, typer.Option(min=0, help="The most judged evaluations in a day.")]
_Dollars = Annotated[
    int | None,
    typer.Option("--dollars", parser=nanos_in, metavar="AMOUNT", help="The most US dollars in a day."),
]


@policy.command("show")
def show_policy(as_json: AsJson = False) -> None:
    """Show the cells in force."""
    _print_policy(connect().get(_POLICY), as_json)


@policy.command("set")
def set_policy(allow: _Allow = None, deny: _Deny = None, as_json: AsJson = False) -> None:
    """Change the cells that are named, and leave the others."""
    if not allow and not deny:
        raise JuratError("Name a cell with --allow or --deny.")
    _print_policy(change_policy(connect(), allow or [], deny or []), as_json)


@budget.command("show")
def show_budget(as_json: AsJson = False) -> None:
    """Show the caps, and what today has used."""
    _print_budget(connect().get(_BUDGET), as_json)


@budget.command("set")
def set_budget(
    evaluations: _Evaluations = None,
    cap: _Dollars = None,
    no_money_cap: Annotated[bool, typer.Option("--no-money-cap", help="Remove the money cap.")] = False,
    project: Annotated[
        str | None, typer.Option(metavar="NAME", help="Set this project's own caps, not the organisation's.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Change the caps that are named, and leave the other."""
    if evaluations is None and cap is None and not no_money_cap:
        raise JuratError("Name a cap with --evaluations, --dollars or --no-money-cap.")
    changed = change_budget(connect(), evaluations, cap, no_money_cap, project)
    (_print_budget if project is None else _print_project_budgets)(changed, as_json)


@budget.command("list")
def list_budgets(as_json: AsJson = False) -> None:
    """List each project's own caps, and what it has used today."""
    _print_project_budgets(connect().get(_PROJECTS), as_json)


@budget.command("remove")
def remove_budget(
    project: Annotated[str, typer.Option(metavar="NAME", help="The project whose caps to remove.")],
    as_json: AsJson = False,
) -> None:
    """Remove a project's own caps, so that only the organisation's limit it."""
    api = connect()
    _project_budget(api, project)
    _print_project_budgets(api.request("DELETE", f"{_PROJECTS}/{segment(project)}"), as_json)


@app.command()
def init(
    allow: _Allow = None,
    deny: _Deny = None,
    evaluations: _Evaluations = None,
    cap: _Dollars = None,
    as_json: AsJson = False,
) -> None:
    """Set the content policy and the budget, which a judge needs. It asks for what the flags leave out."""
    api = connect()
    sets_budget = api.get("/whoami")["is_first_project"]
    if not sets_budget and (evaluations is not None or cap is not None):
        raise JuratError(
            "Only the organisation's first project sets its budget. Leave out --evaluations and --dollars."
        )
    try:
        if not allow and not deny:
            allow, deny = _ask_for_cells()
        if sets_budget and evaluations is None:
            evaluations = typer.prompt("The most judged evaluations in a day", 100, err=True)
            if cap is None:
                cap = typer.prompt("The most US dollars in a day", "10", value_proc=nanos_in, err=True)
    except typer.Abort:
        raise JuratError(
            "Nothing was changed. To skip the questions, give --allow and --evaluations."
        ) from None
    grid = change_policy(api, allow or [], deny or [])
    caps = change_budget(api, evaluations, cap, no_money_cap=False) if sets_budget else api.get(_BUDGET)
    if as_json:
        print_json({"policy": grid, "budget": caps})
        return
    _print_policy(grid, as_json)
    say("")
    _print_budget(caps, as_json)


def _ask_for_cells() -> tuple[list[str], list[str]]:
    answers = {
        f"{kind}.{boundary}": typer.confirm(f"May {what} {how}?", err=True)
        for kind, what in _KINDS.items()
        for boundary, how in _BOUNDARIES.items()
    }
    return [cell for cell, yes in answers.items() if yes], [cell for cell, yes in answers.items() if not yes]


def change_policy(api: Api, allow: list[str], deny: list[str]) -> Json:
    grid = api.get(_POLICY)
    for names, value in ((allow, "allow"), (deny, "deny")):
        for kind, boundary in (
            cell for given in names for name in given.split(",") for cell in _cells(name.strip())
        ):
            grid[kind][boundary] = value
    return api.put(_POLICY, grid)


def _cells(name: str) -> list[tuple[str, str]]:
    cells = [(k, b) for k in _KINDS for b in _BOUNDARIES if name in ("all", k, b, f"{k}.{b}")]
    if not cells:
        kinds, boundaries = " and ".join(_KINDS), " and ".join(_BOUNDARIES)
        raise JuratError(f"{name!r} names no cell. The kinds are {kinds}; the boundaries are {boundaries}.")
    return cells


def change_budget(
    api: Api, evaluations: int | None, cap: int | None, no_money_cap: bool, project: str | None = None
) -> Json:
    if cap is not None and no_money_cap:
        raise JuratError("Give either a number of --dollars, or --no-money-cap.")
    before = api.get(_BUDGET) if project is None else _project_budget(api, project)
    count = before["daily_paid_evaluation_cap"] if evaluations is None else evaluations
    if count is None:
        raise JuratError("There is no budget yet, so give --evaluations too.")
    nanos = before["daily_cost_cap_nanos"] if cap is None else cap
    caps = {"daily_paid_evaluation_cap": count, "daily_cost_cap_nanos": None if no_money_cap else nanos}
    return api.put(_BUDGET if project is None else f"{_PROJECTS}/{segment(project)}", caps)


def _project_budget(api: Api, name: str) -> Json:
    found = {each["project"]: each for each in api.get(_PROJECTS)["items"]}
    if name not in found:
        raise JuratError(f"This organisation has no project {name!r}. It has {', '.join(found)}.")
    return found[name]


def _print_policy(grid: Json, as_json: bool) -> None:
    if as_json:
        print_json(grid)
    else:
        rows = [{"kind": kind, **cells} for kind, cells in grid.items()]
        print_table(rows, {"CONTENT": "kind", "READ": "read", "JUDGE_TRANSFER": "judge_transfer"})


def _print_budget(caps: Json, as_json: bool) -> None:
    if as_json:
        print_json(caps)
    elif caps["daily_paid_evaluation_cap"] is None:
        say("No budget is set, so no judge runs. Set one with `jurat budget set --evaluations N`.")
    else:
        own = caps["project"]
        # An organisation's only project, with no caps of its own, would just repeat the numbers.
        differs = (
            own["daily_paid_evaluation_cap"] is not None or own["consumed_today"] != caps["consumed_today"]
        )
        print_fields(
            {
                "Day (UTC)": caps["day"],
                "Judged evaluations": _count_used(caps),
                "Cost": _money_used(caps),
                "Reserved": _reserved(caps),
                "This project's evaluations": _count_used(own) if differs else None,
                "This project's cost": _money_used(own) if differs else None,
                "This project's reserved": _reserved(own) if differs else None,
            }
        )
        for note in filter(None, (caps["blocked"], caps["warning"])):
            warn(note)


def _print_project_budgets(answer: Json, as_json: bool) -> None:
    """Prints the list of them, or the one that was changed."""
    if as_json:
        print_json(answer)
        return
    columns = {"JUDGED TODAY": _count_used, "COST": _money_used, "RESERVED": _reserved}
    print_table(answer.get("items", [answer]), {"PROJECT": "project", **columns})
    if answer["warning"]:
        warn(answer["warning"])


def _count_used(caps: Json) -> str:
    used, cap = caps["consumed_today"], caps["daily_paid_evaluation_cap"]
    return f"{used:,}, with no cap of its own" if cap is None else f"{used:,} of {cap:,}"


def _money_used(caps: Json) -> str:
    spent, cap = dollars(caps["cost_today_nanos"]), dollars(caps["daily_cost_cap_nanos"])
    return f"{spent} of {cap}" if cap else f"{spent}, with no money cap"


def _reserved(caps: Json) -> str | None:
    return dollars(caps["reserved_nanos"] or None)
