"""The tools that look for the cause of a change. A docstring here is what the model is told."""

from typing import Annotated, Literal
from urllib.parse import parse_qs

from pydantic import Field

from cli.mcp.arguments import Cursor, Evaluator, SubjectKind, Time, Where
from cli.mcp.replies import facts, page, shortened
from cli.mcp.scores import other_subject
from cli.references import evaluator_filter, version_name
from jurat.client import Api, Json
from jurat.errors import JuratError

_WHY_SECONDS = 120
_KINDS = "/evaluation/failure-kinds"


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
    return page(api, "/search", row, evaluator_filter(evaluator) | asked)


def read_failure_kinds(api: Api, evaluator_id: str) -> Json:
    """Gives the kinds of an evaluator's failures, with their shares and examples, as they were last found."""
    newest = next(api.items(_KINDS, 1, evaluator_id=evaluator_id), None)
    if newest is None:
        raise JuratError("None have been looked for. The user can pay for that with `jurat failures find`.")
    return shortened(facts(api.get(f"{_KINDS}/{newest['job_id']}")), items=10)


def _finding(finding: Json) -> Json:
    shown = facts(finding, "kind", "name", "value", "sentence", "effect", "overlaps", "example_run_ids")
    return shown | facts({"runs_query": (finding["runs_url"] or "").partition("?")[2] or None})
