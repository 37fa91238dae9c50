"""Kinds of failure, or the plan to find them, shown to a person."""

import time

from cli.output import Column, console, moment, print_fields, print_table, say, warn
from cli.references import version_name
from cli.summary_output import interval
from engine.money import dollars
from engine.short_names import short_name
from jurat.client import Api, Json

PATH = "/evaluation/failure-kinds"
_POLL_SECONDS = 0.5
_SHOWN_EXAMPLES = 3


def print_plan(plan: Json) -> None:
    short = plan["affordable_today"] < plan["paid_evaluations"]
    print_fields(
        {
            "Evaluator": version_name(plan),
            "Failures": _failures(plan),
            "Erased": f"{plan['erased_failures']:,}, left out" if plan["erased_failures"] else None,
            "To read": f"{plan['to_read']:,}",
            "To count": f"{plan['to_count']:,} others",
            "Model": plan["model"],
            "Paid evaluations": f"{plan['paid_evaluations']:,}",
            "Estimated cost": dollars(plan["estimated_cost_nanos"]),
            "Worst-case cost": dollars(plan["worst_case_cost_nanos"]),
            "Today's budget": f"has room for {plan['affordable_today']:,}; the job stops there"
            if short
            else None,
        }
    )
    say("Nothing was started.", stderr=True)


def progress(job: Json) -> str:
    return f"{job['coverage']['measured']:,} of {job['coverage']['drawn']:,}"


def print_analysis(job: Json) -> None:
    missing = [f"{count:,} {state.replace('_', ' ')}" for state, count in job["coverage"]["missing"].items()]
    print_fields(
        {
            "Job": job["job_id"],
            "Evaluator": version_name(job),
            "Where": job["where"] or None,
            "Since": moment(job["since"]),
            "Until": moment(job["until"]),
            "State": job["state"],
            "Waiting" if job["waiting_for"] else "Reason": job["reason"],
            "Failures": _failures(job),
            "Sample": f"{job['read']:,}",
            "Counted": f"{progress(job)} others" + (f" ({', '.join(missing)})" if missing else ""),
            "Cost": f"{dollars(job['cost_nanos'])}, on {job['model']}",
        }
    )
    if job["kinds"]:
        _print_kinds(job)
    if job["kinds_withheld"] not in (None, job["reason"]):
        warn(f"The kinds are not shown. {job['kinds_withheld']}")
    for note in job["notes"]:
        warn(note)


def follow(api: Api, job: Json) -> Json:
    """Shows progress until it ends, or waits for a person. Ctrl-C leaves it running."""
    with console(stderr=True).status("Reading the failures") as status:
        while job["state"] == "running" and job["waiting_for"] not in ("paused", "no_worker"):
            time.sleep(_POLL_SECONDS)
            job = api.get(f"{PATH}/{job['job_id']}")
            doing = f"Counted {progress(job)}" if job["kinds"] else "Reading the failures"
            status.update("Waiting for the model's provider" if job["waiting_for"] else doing)
    return job


def _failures(holder: Json) -> str:
    return f"{holder['failures']:,} {short_name(holder['subject_kind'])}s"


def _print_kinds(job: Json) -> None:
    kinds = sorted(job["kinds"], key=lambda kind: (kind["number"] is None, -len(kind["subjects"])))
    columns: dict[str, Column] = {"#": "number", "KIND": "name"}
    if job["coverage"]["measured"]:
        columns["COUNT"] = lambda kind: len(kind["subjects"])
        columns["SHARE (95% INTERVAL)"] = lambda kind: kind["share"] and interval(kind["share"], True)
        say("")
        print_table(kinds, columns)
    for kind in (each for each in kinds if each["number"]):
        say("")
        say(f"{kind['number']}. {kind['name']}", "bold")
        say(f"   {kind['description']}")
        say(f"   Examples: {', '.join(kind['examples'][:_SHOWN_EXAMPLES])}")
