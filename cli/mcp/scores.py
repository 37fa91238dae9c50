"""The tools that say how the agent is scoring, and why. A docstring here is what the model is told."""

from cli.mcp.arguments import Cursor, Evaluator, SubjectKind, Time, Where
from cli.mcp.replies import facts, fullest, page, shortened
from cli.references import evaluator_filter, version_name, version_path
from jurat.client import Api, Json, segment

_MARKS = ("stale", "narrowed", "superseded")
_UNSCORED = ("unmeasured", "withheld", "over_budget", "failed", "cancelled", "evidence_cut")
_MOST_PARTS = 100
"""More groups or periods than fit in a reply."""


def list_evaluators(api: Api, cursor: Cursor = None) -> Json:
    """Lists the evaluators. The versions of each are numbered from 1 to its version_count."""
    names = ("evaluator_id", "kind", "metric_name", "version_count")
    return page(api, "/evaluation/evaluators", lambda each: facts(each, *names), {"cursor": cursor})


def list_monitors(api: Api, cursor: Cursor = None) -> Json:
    """Lists the monitors, with each one's limit, its present value and whether it is firing."""
    return page(api, "/evaluation/monitors", lambda each: shortened(facts(each)), {"cursor": cursor})


def summarize(
    api: Api,
    evaluator: Evaluator = None,
    since: Time = None,
    until: Time = None,
    where: Where = None,
    group_by: str | None = None,
    every: str | None = None,
) -> Json:
    """Gives production's pass rates and means with 95% intervals, and how many subjects each covers.

    group_by is a name as in `where`. every splits the time into periods, such as 1d. Empty periods are left
    out. If not all fit, you get the newest periods and the largest groups.
    """
    asked = {"since": since, "until": until, "where": where, "group_by": group_by, "every": every}
    found = api.get("/evaluation/summaries", **known_evaluator(api, evaluator), **asked)

    def reply_with(most: int) -> Json:
        return {
            "evaluators": [{"evaluator": version_name(e), **_figures(e, most)} for e in found["items"]],
            "outside_scores": [{"name": each["name"], **_figures(each, most)} for each in found["outside"]],
        }

    return fullest(reply_with, _MOST_PARTS)


def list_failures(
    api: Api,
    evaluator: Evaluator = None,
    since: Time = None,
    until: Time = None,
    where: Where = None,
    subject_kind: SubjectKind = None,
    cursor: Cursor = None,
) -> Json:
    """Lists failed results with their explanations, newest first. The times are when each was asked for."""
    asked = {"since": since, "until": until, "where": where, "subject_kind": subject_kind, "cursor": cursor}
    return page(
        api, "/evaluation/results", result_row, {"label": "fail", **known_evaluator(api, evaluator), **asked}
    )


def known_evaluator(api: Api, evaluator: str | None) -> Json:
    """Makes a filter. It refuses a misspelt name, whose empty list would read as having no failures."""
    named = evaluator_filter(evaluator)
    if name := named["evaluator_id"]:
        api.get(
            version_path(evaluator or "") if named["version"] else f"/evaluation/evaluators/{segment(name)}"
        )
    return named


def result_row(result: Json) -> Json:
    explained = ("explanation", "explanation_withheld", "warning", "criteria")
    row = facts(result, "run_id", "origin", "label", "score", "unit", "choices", *explained)
    row |= facts(
        {
            "cited_steps": list(dict.fromkeys(each["span_id"] for each in result["evidence"])),
            "marked": [name for name in _MARKS if result[name]],
        }
    )
    return {"evaluator": version_name(result), **other_subject(result), **shortened(row)}


def other_subject(holder: Json) -> Json:
    """Names the subject, unless that would only repeat its run's id."""
    return {} if holder["subject_ref"] == holder["run_id"] else facts(holder, "subject_kind", "subject_ref")


def evaluation_row(evaluation: Json) -> Json:
    """The result, or else the reason that there is none."""
    if evaluation["result"]:
        return result_row(evaluation["result"])
    return {"evaluator": version_name(evaluation), **facts(evaluation, "state", "reason")}


def _figures(holder: Json, most: int) -> Json:
    """The figures of a summary, a group or a period, with at most `most` groups and as many periods."""
    named = facts(holder, "value", "start", "subject_kind", "unit", "warning")
    rates = facts(holder, "subjects", "scored", "pass_rate", "mean", "criteria", "choices")
    groups = sorted(holder.get("groups") or [], key=lambda group: -group["subjects"])
    periods = [period for period in holder.get("periods") or [] if period["subjects"]]
    parts = {
        "groups": [_figures(each, most) for each in groups[:most]],
        "smaller_groups_left_out": len(groups[most:]),
        "earlier_periods_left_out": len(periods[:-most]),
        "periods": [_figures(each, most) for each in periods[-most:]],
    }
    unscored = {name: holder[name] for name in _UNSCORED}
    return named | rates | {name: value for name, value in (unscored | parts).items() if value}
