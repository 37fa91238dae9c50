from typing import Annotated

import typer

from cli.connection import connect
from cli.failure_output import PATH, follow, print_analysis, print_plan, progress
from cli.output import AsJson, Limit, moment, print_json, print_list, say, warn
from cli.references import Kind, VersionArgument, version_name
from cli.selections import Where
from engine.short_names import short_name
from jurat.client import Json, segment
from jurat.references import version_ref

app = typer.Typer(name="failures", help="Find the kinds of an evaluator's failures.", no_args_is_help=True)

_Job = Annotated[str, typer.Argument(metavar="JOB")]
_READING_SECONDS = 300


@app.command()
def find(
    evaluator: VersionArgument,
    since: Annotated[str | None, typer.Option(help="Received since a time, or a span such as 7d.")] = None,
    until: Annotated[str | None, typer.Option(help="Received before a time, or a span ago.")] = None,
    where: Where = None,
    kind: Annotated[Kind | None, typer.Option(help="Which failures, if it has failed several.")] = None,
    sample: Annotated[
        int | None, typer.Option(help="How many failures the model reads.  [default: half, up to 40]")
    ] = None,
    count: Annotated[int, typer.Option(help="The most other failures to count the kinds on.")] = 100,
    model: Annotated[str | None, typer.Option(help="Default: the judge's own, or the server's.")] = None,
    model_profile: Annotated[str | None, typer.Option(help="A profile of the server's config file.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Give the cost, and call no model.")] = False,
    detach: Annotated[bool, typer.Option("--detach", help="Start it, and do not wait.")] = False,
    as_json: AsJson = False,
) -> None:
    """Have a model propose kinds from some failures, and count them on others. Exits with 2 if cut short."""
    drawn = {"since": since, "until": until, "where": where or [], "subject_kind": kind, "sample": sample}
    body = {"evaluator": version_ref(evaluator), "model": model, "model_profile": model_profile, **drawn}
    api = connect()
    answer = api.post(PATH, body | {"count": count, "dry_run": dry_run}, _READING_SECONDS)
    if dry_run:
        (print_json if as_json else print_plan)(answer)
        return
    if not detach:
        say(f"Started {answer['job_id']}. Ctrl-C leaves it running.", stderr=True)
        answer = follow(api, answer)
    _print(answer, as_json)
    if answer["state"] not in ("running", "completed"):
        raise typer.Exit(2)


@app.command()
def show(
    job_id: _Job,
    wait: Annotated[bool, typer.Option("--wait", help="Follow it until it ends or has to wait.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show a job's kinds, their shares and their examples."""
    api = connect()
    job = api.get(f"{PATH}/{segment(job_id)}")
    _print(follow(api, job) if wait else job, as_json)


@app.command("list")
def list_jobs(
    evaluator: Annotated[str | None, typer.Option(metavar="NAME", help="Only this evaluator's.")] = None,
    limit: Limit = 50,
    as_json: AsJson = False,
) -> None:
    """List the jobs that looked for kinds, newest first."""
    print_list(
        connect().items(PATH, limit, evaluator_id=evaluator),
        as_json,
        {
            "JOB": "job_id",
            "STARTED": lambda row: moment(row["created_at"]),
            "EVALUATOR": version_name,
            "STATE": _state,
            "FAILURES": "failures",
            "SAMPLE": "read",
            "COUNTED": progress,
        },
        "None yet. Start one with `jurat failures find`.",
    )


@app.command()
def cancel(job_id: _Job, as_json: AsJson = False) -> None:
    """Stop a job and what it has running. What it has found stays."""
    _print(connect().post(f"{PATH}/{segment(job_id)}/cancel"), as_json)


@app.command()
def save(
    job_id: _Job,
    name: Annotated[str, typer.Argument(help="The id of the new classifier.")],
    as_json: AsJson = False,
) -> None:
    """Save the kinds as a classifier. Any key with `read` then sees their names and descriptions."""
    saved = connect().post(f"{PATH}/{segment(job_id)}/classifier", {"evaluator_id": name})
    warn(saved["notice"])
    if as_json:
        print_json(saved)
        return
    version, noun = f"{name}@{saved['version']['version']}", short_name(saved["subject_kind"])
    if saved["where"]:
        [(condition, value)] = saved["where"].items()
        say(f"Created {version}. To sort each new failure, and no run that passed:")
        say(f"  jurat rules set {version} --rate 1 --where {condition}={value}")
    else:
        say(f"Created {version}. A rule cannot pick only the {noun}s that failed, so its shares are of all:")
        say(f"  jurat rules set {version} --rate 0.1 --{noun}s")
    say(f"Then see the shares with `jurat results summary --evaluator {version}`.")


@app.command("add-runs")
def add_runs(
    job_id: _Job,
    kind: Annotated[str, typer.Argument(help="Its number or its name, or `other`.")],
    dataset: str,
    tag: Annotated[list[str] | None, typer.Option(help="For each new item. Repeat it.")] = None,
    partial_history: Annotated[
        bool, typer.Option("--partial-history", help="Take a run even if earlier turns are missing.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List what would be added.")] = False,
    as_json: AsJson = False,
) -> None:
    """Add a kind's runs to a dataset: its examples, and the failures that were counted in it."""
    from cli.datasets import output

    which = {"kind": int(kind) if kind.isdecimal() and len(kind) < 10 else kind, "dataset_id": dataset}
    body = which | {"tags": tag or [], "partial_history": partial_history, "dry_run": dry_run}
    answer = connect().post(f"{PATH}/{segment(job_id)}/dataset", body, _READING_SECONDS)
    if as_json:
        print_json(answer)
    else:
        output.print_taken(answer, dry_run)
    output.warn_of_omissions(answer)


def _state(job: Json) -> str:
    state = f"waiting: {job['waiting_for']}" if job["waiting_for"] else str(job["state"])
    return f"{state}, erased" if job["erased"] else state


def _print(job: Json, as_json: bool) -> None:
    (print_json if as_json else print_analysis)(job)
    name = job["job_id"]
    if job["state"] == "running":
        say(f"It carries on by itself. Follow it with `jurat failures show {name} --wait`.", stderr=True)
    elif job["kinds"] and not as_json:
        say("", stderr=True)
        say(f"To watch these kinds: jurat failures save {name} NAME", stderr=True)
        say(f"To test against one:  jurat failures add-runs {name} NUMBER DATASET", stderr=True)
