"""The tools that read runs: a list, then an outline, then one step. A docstring is what the model is told."""

from collections import Counter

from cli.mcp.arguments import Cursor, Offset, RunId, Time, Where
from cli.mcp.replies import facts, fullest, page, rest, shortened, text_from
from cli.mcp.scores import evaluation_row
from cli.references import version_name
from engine.short_names import short_name
from jurat.client import Api, Json
from jurat.errors import JuratError, Refused

_RUN = (
    *("run_id", "received_at", "status", "session_key", "service", "metadata", "duration_ms", "step_count"),
    *("error_steps", "cost_nanos"),
)
_STEP = ("span_id", "parent_step_id", "tool_name", "model", "duration_ms")


def list_runs(
    api: Api, since: Time = None, until: Time = None, where: Where = None, cursor: Cursor = None
) -> Json:
    """Lists production's runs, newest first. For a conversation's turns, give session_key=KEY in `where`."""
    asked = {"since": since, "until": until, "where": where, "cursor": cursor, "experiment_run": False}
    return page(api, "/runs", lambda run: shortened(facts(run, *_RUN)), asked)


def outline_run(api: Api, run_id: RunId, offset: Offset = 0) -> Json:
    """Gives a run's facts, the start of its question and answer, and a line for each step.

    A step's `chars` is how much text read_step has for it.
    """
    run = api.get(f"/runs/{run_id}")
    try:
        content = api.get(f"/runs/{run_id}/content")
    except Refused as refusal:
        if refusal.status != 403:
            raise
        content = {"transcript": [], "withheld": str(refusal)}
    chars: Counter[str] = Counter()
    for passage in content["transcript"]:
        chars[passage["span_id"]] += len(passage["text"])
    heading = {**facts(run, *_RUN, "settled", "gaps"), **facts(content, "question", "answer", "withheld")}
    heading = {} if offset else shortened(heading)
    steps = [_step_line(step, chars[step["span_id"]]) for step in run["steps"][offset:]]
    total = len(run["steps"])
    return fullest(
        lambda count: {**heading, "steps": steps[:count], **rest(offset + count, total)}, len(steps)
    )


def read_step(api: Api, run_id: RunId, span_id: str, offset: Offset = 0) -> Json:
    """Gives one step's new messages, or its tool's arguments and result."""
    steps, span_id = api.get(f"/runs/{run_id}")["steps"], span_id.lower()
    content = api.get(f"/runs/{run_id}/content")
    passages = [each for each in content["transcript"] if each["span_id"] == span_id]
    step = next((each for each in steps if each["span_id"] == span_id), None)
    if not (step or passages):
        raise JuratError("The run has no such step. outline_run lists each step's span_id.")
    heading = facts({"step": step and _step_line(step, 0), "withheld": content["withheld"]})
    heading |= {"content_erased": True} if content["content_erased"] else {}
    return text_from("\n\n".join(map(_passage_text, passages)), offset, **heading)


def explain_run(api: Api, run_id: RunId) -> Json:
    """Gives a run's results with their explanations, and the reason for each score that it lacks."""
    found = api.get(f"/runs/{run_id}/explain")
    evaluations = [*(rule["evaluation"] for rule in found["rules"]), *found["other_evaluations"]]
    unasked = [rule for rule in found["rules"] if not rule["evaluation"]] + found["backfills"]
    return facts(
        {
            "evaluations": [evaluation_row(each) for each in evaluations if each],
            "not_evaluated": [{"evaluator": version_name(r), **facts(r, "state", "reason")} for r in unasked],
            "note": found["note"],
        }
    )


def _step_line(step: Json, chars: int) -> Json:
    kinds = {"operation": short_name(step["canonical_operation"]), "outcome": short_name(step["outcome"])}
    return shortened(facts(step, *_STEP) | kinds | facts({"chars": chars or None}), chars=100)


def _passage_text(passage: Json) -> str:
    marks = (passage["role"], passage["tool_name"], passage["earlier_turn"] and "from an earlier turn")
    return f"[{', '.join(filter(None, marks))}]\n{passage['text']}"
