import json
import time
from pathlib import Path
from typing import Annotated

import typer

from cli.commands.evaluators import app
from cli.connection import connect
from cli.improvement_output import outcome_text, print_estimate, print_improvement
from cli.output import AsJson, Limit, console, moment, print_json, print_list, say, warn
from cli.references import VersionArgument, version_name
from jurat.client import Api, Json, segment
from jurat.errors import JuratError
from jurat.references import version_ref

_PATH = "/evaluation/improvements"
_PLANNING_SECONDS = 300
_POLL_SECONDS = 0.3
_NOT_RECOMMENDED = 3
"""The exit code of an inconclusive gate, so that `improve && add-version` saves only a proven draft."""

_Output = Annotated[
    Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Write the draft here, as YAML or .json.")
]


@app.command()
def improve(
    evaluator: VersionArgument,
    output: _Output = None,
    test_on_imported: Annotated[
        bool,
        typer.Option(
            "--test-on-imported",
            help="The imported labels were chosen without regard to any judge's verdict.",
        ),
    ] = False,
    model: Annotated[str | None, typer.Option(help="The model that drafts. Default: the judge's.")] = None,
    model_profile: Annotated[str | None, typer.Option(help="The profile of that model.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the cost, and call no model.")] = False,
    as_json: AsJson = False,
) -> None:
    """Have a model draft a better judge from half of the labels, and test the draft on the other half.

    It saves no version. It exits with 0 if the draft is recommended, and with 3 if it is not.
    """
    if output and not output.parent.is_dir():
        raise JuratError(f"Cannot write {output}: there is no folder {output.parent}.")
    api, drafter = connect(), {"model": model, "model_profile": model_profile}
    body = {"evaluator": version_ref(evaluator), "test_on_imported": test_on_imported, **drafter}
    if dry_run:
        (print_json if as_json else print_estimate)(api.post(f"{_PATH}/estimate", body, _PLANNING_SECONDS))
        return
    job = _ended(api, api.post(_PATH, body, _PLANNING_SECONDS))
    _report(job, output, as_json)
    if job["state"] != "completed":
        raise JuratError(f"The job ended as {job['state']}. {job['reason'] or ''}".strip())
    if not job["recommended"]:
        raise typer.Exit(_NOT_RECOMMENDED)


@app.command()
def improvements(
    job_id: Annotated[str | None, typer.Argument(metavar="JOB", help="Show this one's report.")] = None,
    evaluator: Annotated[str | None, typer.Option(metavar="NAME", help="List only this evaluator's.")] = None,
    cancel: Annotated[bool, typer.Option("--cancel", help="Stop the job.")] = False,
    output: _Output = None,
    limit: Limit = 20,
    as_json: AsJson = False,
) -> None:
    """List the jobs that `improve` started, or show or cancel one."""
    api = connect()
    if job_id:
        path = f"{_PATH}/{segment(job_id)}"
        job = api.post(f"{path}/cancel") if cancel else api.get(path)
        _report(job, output, as_json)
        if job["reason"] and not as_json:
            warn(job["reason"])
        if output and not job["file"]:
            raise JuratError(f"There is no draft to write to {output}.")
        return
    if cancel or output:
        raise JuratError("Name the JOB. `jurat evaluators improvements` lists them.")
    print_list(
        api.items(_PATH, limit, evaluator_id=evaluator),
        as_json,
        {
            "JOB": "job_id",
            "EVALUATOR": version_name,
            "STARTED": lambda job: moment(job["created_at"]),
            "TRY": lambda job: job["this_try"] and job["this_try"]["number"],
            "OUTCOME": outcome_text,
        },
        "No jobs. Start one with `jurat evaluators improve NAME@VERSION`.",
    )


def _ended(api: Api, job: Json) -> Json:
    job_id, told = job["job_id"], None
    try:
        with console(stderr=True).status("Drafting") as status:
            while job["state"] == "running":
                if job["reason"] and job["waiting_for"] != told:
                    warn(f"{job_id} is waiting. {job['reason']}")
                    told = job["waiting_for"]
                status.update(
                    f"Testing on {job['labels']['tested']:,} labels" if job["draft"] else "Drafting"
                )
                time.sleep(_POLL_SECONDS)
                job = api.get(f"{_PATH}/{job_id}")
    except KeyboardInterrupt:
        warn(f"The job goes on. See it with `jurat evaluators improvements {job_id}`, or add --cancel.")
        raise
    return job


def _report(job: Json, output: Path | None, as_json: bool) -> None:
    from cli.experiments.reports import write_file
    from engine.files.documents import to_yaml

    (print_json if as_json else print_improvement)(job)
    if not (file := job["file"]):
        return
    if output:
        is_json = output.suffix.lower() == ".json"
        write_file(output, (json.dumps(file, indent=2) + "\n" if is_json else to_yaml(file)).encode())
    if as_json:
        return
    save = f"Read it, and save it with `jurat evaluators add-version {output or 'FILE'}`."
    advice = save if job["recommended"] else "It is not recommended."
    if output:
        say(f"\nWrote the draft to {output}. {advice}")
    else:
        say(f"\nThe draft follows. {advice}")
        say(f"`jurat evaluators improvements {job['job_id']} --output FILE` writes it to a file.\n")
        print(to_yaml(file), end="")
