"""The tools that look for the cause of a change. A docstring here is what the model is told."""

from typing import Annotated, Literal
from urllib.parse import parse_qs

from pydantic import Field

from cli.mcp.arguments import Cursor, Evaluator, Name, SubjectKind, Time, Where
from cli.mcp.replies import facts, page
from cli.mcp.scores import known_evaluator, other_subject
from cli.references import evaluator_filter, version_name
from jurat.client import Api, Json
from jurat.errors import JuratError

_WHY_SECONDS = 120
_KINDS = "/evaluation/failure-kinds"
_JOBS_SEARCHED, _EXAMPLES = 50, 3
_JOB = (
    *("job_id", "state", "reason", "created_at", "since", "until", "where", "subject_kind", "failures"),
    *("coverage", "kinds_withheld", "notes"),
)


def why(
    api: Api,
    evaluator: Evaluator = None,
    since: Time = None,
    until: Time = None,
    where: Where = None,
    subject_kind: SubjectKind = None,
    criterion: str | None = None,
    choice: str | None = None,
    score: Annotated[str | None, Field(description="An outside score, in place of an evaluator.")] = None,
    monitor_id: str | None = None,
    experiment_id: str | None = None,
    baseline_id: str | None = None,
) -> Json:
    """Ranks what explains a change, and says so if nothing stands out. It calls no model.

    Give an evaluator to set a window (24h by default) against the equal one before it. Or give a monitor_id,
    or an evaluator and an experiment_id.
    """
    asked = {
        **evaluator_filter(evaluator),
        **{"since": since, "until": until, "where": where, "subject_kind": subject_kind},
        **{"criterion": criterion, "choice": choice, "score": score},
        **{"monitor_id": monitor_id, "experiment_id": experiment_id, "baseline_id": baseline_id},
    }
    found = api.request("GET", "/evaluation/why", asked, _WHY_SECONDS)
    findings = {name: [*map(_finding, found[name])] for name in ("slices", "scoring")}
    return facts(found | findings)


def list_runs_of_finding(
    api: Api, runs_query: Annotated[str, Field(description="A finding's runs_query.")], cursor: Cursor = None
) -> Json:
    """Lists the runs that one of why's findings counts, lowest score first."""
    return page(api, "/evaluation/why/runs", facts, parse_qs(runs_query) | {"cursor": cursor})


def search(
    api: Api,
    words: Annotated[str, Field(description='Words and "quoted phrases". A match holds all of them.')],
    look_in: list[Literal["messages", "tools", "system", "explanations"]] | None = None,
    evaluator: Evaluator = None,
    label: Literal["pass", "fail"] | None = None,
    since: Time = None,
    where: Where = None,
    cursor: Cursor = None,
) -> Json:
    """Finds runs and judges' explanations by their words, newest first."""

    def row(hit: Json) -> Json:
        by = {"evaluator": version_name(hit)} if hit["evaluator"] else {}
        return facts(hit, "source", "run_id", "span_id", "label", "excerpt") | other_subject(hit) | by

    asked = {"q": words, "in": look_in, "label": label, "since": since, "where": where, "cursor": cursor}
    return page(api, "/search", row, known_evaluator(api, evaluator) | asked)


def read_failure_kinds(api: Api, evaluator_id: Name) -> Json:
    """Gives the kinds of an evaluator's failures, with their shares and examples, as they were last found."""
    named = known_evaluator(api, evaluator_id)
    listed = api.items(_KINDS, _JOBS_SEARCHED, evaluator_id=named["evaluator_id"])
    paths = [f"{_KINDS}/{job['job_id']}" for job in listed if _is_about(job, named["version"])]
    if not paths:
        raise JuratError("None have been looked for. The user can pay for that with `jurat failures find`.")
    job = next(filter(_has_kinds, map(api.get, paths)), None) or api.get(paths[0])
    told = facts(job, *_JOB) | facts({"kinds": [*map(_kind, job["kinds"] or [])]})
    return {"evaluator": version_name(job), **told}


def _is_about(job: Json, version: str | None) -> bool:
    return version in (None, str(job["evaluator"]["version"]), job["evaluator"]["digest"])


def _has_kinds(job: Json) -> bool:
    """Whether it has ended with kinds, or with what may be kinds that the key is not shown."""
    return job["state"] != "running" and not job["erased"] and bool(job["kinds"] or job["kinds_withheld"])


def _kind(kind: Json) -> Json:
    """It has no count if nothing was measured, where a zero would say that the kind is rare."""
    count = len(kind["subjects"]) if kind["share"] else None
    examples = [*kind["examples"], *kind["subjects"]][:_EXAMPLES]
    return facts(
        kind | {"count": count, "examples": examples}, "name", "description", "count", "share", "examples"
    )


def _finding(finding: Json) -> Json:
    shown = facts(finding, "kind", "name", "value", "sentence", "effect", "overlaps", "example_run_ids")
    return shown | facts({"runs_query": (finding["runs_url"] or "").partition("?")[2] or None})
