"""The tools that try a draft evaluator. A docstring here is what the model is told."""

import json
import time
from typing import Annotated

from pydantic import Field, JsonValue

from cli.mcp.arguments import Name, Offset, Version
from cli.mcp.replies import facts, fullest, rest, text_from
from cli.mcp.scores import evaluation_row
from cli.references import Kind, version_path
from jurat.client import Api, Json, segment
from jurat.references import version_ref

_PATH = "/evaluation/trials"
_START_SECONDS = 300
_WAIT_SECONDS = 20
"""Well under the minute after which many MCP clients give up on a call."""
_POLL_SECONDS = 0.3


def read_evaluator(api: Api, evaluator: Version, offset: Offset = 0) -> Json:
    """Gives a version as JSON text, in the shape that try_evaluator takes as its draft."""
    version = api.get(version_path(evaluator))
    draft = {name: version[name] for name in ("evaluator_id", "kind", "config")}
    return text_from(json.dumps(draft, ensure_ascii=False), offset)


def try_evaluator(
    api: Api,
    draft: Annotated[dict[str, JsonValue], Field(description="Its evaluator_id, kind and config.")],
    subjects: Annotated[list[str], Field(description="Run ids, RUN_ID/SPAN_ID, or session keys. Up to 100.")],
    subject_kind: Kind = "run",
    against: Annotated[
        str | None,
        Field(description="A version to compare with. Its judge is paid where it has no result."),
    ] = None,
) -> Json:
    """Scores some subjects with a draft evaluator, and saves no version. A judge's calls are paid for."""
    body = {"draft": draft, "subject_kind": subject_kind, "subject_refs": subjects}
    trial = api.post(_PATH, {**body, "against": against and version_ref(against)}, _START_SECONDS)
    return read_trial(api, trial["trial_id"])


def read_trial(api: Api, trial_id: Name, offset: Offset = 0) -> Json:
    """Gives a trial's verdicts, after waiting a little for those that are running."""
    deadline = time.monotonic() + _WAIT_SECONDS
    while (
        "running" in _states(trial := api.get(f"{_PATH}/{segment(trial_id)}")) and time.monotonic() < deadline
    ):
        time.sleep(_POLL_SECONDS)
    heading = facts(trial, "trial_id", "against", "unfinished", "scored", "warning")
    heading["cost_nanos"] = _cost_nanos(trial)
    heading |= facts(trial, "compared", "flipped") if trial["against"] else {}
    if "awaiting_approval" in _states(trial):
        heading["note"] = (
            "A judge's tool call waits for a person's approval. Tell the user, since you cannot give it."
        )
    rows, total = [_row(row) for row in trial["rows"][offset:]], len(trial["rows"])
    return fullest(lambda count: {**heading, "rows": rows[:count], **rest(offset + count, total)}, len(rows))


def _evaluations(trial: Json) -> list[Json]:
    return [row[side] for row in trial["rows"] for side in ("draft", "against") if row[side]]


def _states(trial: Json) -> set[str]:
    return {each["state"] for each in _evaluations(trial)}


def _cost_nanos(trial: Json) -> int:
    """Of its evaluations that have ended, without the results that the version already had."""
    own = {
        each["evaluation_id"]: each["provenance"] for each in _evaluations(trial) if each["origin"] == "trial"
    }
    return sum(provenance["cost_nanos"] or 0 for provenance in own.values() if provenance)


def _row(row: Json) -> Json:
    repeated = ("evaluator", "run_id", "subject_ref", "origin")
    sides = {
        side: {name: value for name, value in evaluation_row(row[side]).items() if name not in repeated}
        for side in ("draft", "against")
        if row[side]
    }
    return facts(row, "subject_ref", "flipped") | sides
