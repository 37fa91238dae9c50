"""The requests and configs that outside programs already send, byte for byte, on a real agent's trace."""

import asyncio
import json
import os
import shutil

import pytest

from tests.support.captures import capture
from tests.support.spans import PROTOBUF

CREATE = r"""{
    "evaluator_id": "task_completion",
    "display_name": "Task completion",
    "metric_name": "task_completion",
    "kind": "EVALUATOR_KIND_DETERMINISTIC",
    "config_json": "{\"aggregation\":\"all\",\"assertions\":[{\"field\":\"run.status\",\"op\":\"equals\",\"value\":\"AGENT_RUN_STATUS_COMPLETED\"},{\"field\":\"run.error_steps\",\"op\":\"lte\",\"number\":0}]}"
  }"""  # noqa: E501
EVALUATE = """{
    "evaluator": {"evaluator_id": "task_completion", "version": 1},
    "subject_kind": "SUBJECT_KIND_AGENT_RUN",
    "subject_ref": "%s"
  }"""
BUDGET = '{"daily_paid_evaluation_cap": 500}'

ASSERTIONS = """{
  "aggregation": "all",
  "assertions": [
    {"field": "run.status",       "op": "equals",   "value": "AGENT_RUN_STATUS_COMPLETED"},
    {"field": "run.error_steps",  "op": "lte",      "number": 0},
    {"field": "steps.tool_names", "op": "contains", "value": "search_docs"}
  ]
}"""
MEASUREMENT = '{"measurement":"run.cost_nanos"}'
TRAJECTORY = """{
  "step_key": "canonical_operation",
  "match": "ordered_subsequence",
  "reference": [
    "CANONICAL_OPERATION_INVOKE_AGENT",
    "CANONICAL_OPERATION_RETRIEVAL",
    "CANONICAL_OPERATION_CHAT"
  ]
}"""
RUBRIC = """{
  "instructions": "Be strict. Prefer a low score when you are unsure.",
  "criteria": [
    {"name": "grounded",  "description": "every claim in the answer traces to the retrieved context", "weight": 2},
    {"name": "addressed", "description": "the answer resolves the question that was asked"}
  ],
  "evidence": ["run_summary", "model_transcript"],
  "max_evidence_chars": 12000
}"""  # noqa: E501


async def send_capture(jurat):
    recorded = capture("pydantic-ai/ok")
    for path in recorded.files:
        await jurat.request("POST", "/v1/traces", content=path.read_bytes(), headers=PROTOBUF)
    return recorded.read()[0]


async def curl(jurat, method, path, body):
    """The real program, or the same bytes where it is not installed."""
    headers = {"Authorization": f"Bearer {jurat.key}", "Content-Type": "application/json"}
    if not shutil.which("curl"):
        return (await jurat.request(method, path, headers, content=body)).json()
    process = await asyncio.create_subprocess_exec(
        *("curl", "-q", "-s", "-X", method, f"{jurat.server.url}/api/v1{path}", "-d", body),
        *(part for name, value in headers.items() for part in ("-H", f"{name}: {value}")),
        stdout=asyncio.subprocess.PIPE,
        env={"PATH": os.environ["PATH"]},
    )
    return json.loads((await process.communicate())[0])


async def test_an_evaluator_is_created_and_run_and_a_budget_set(jurat):
    created = await curl(jurat, "POST", "/evaluation/evaluators", CREATE)
    assert (created["evaluator"]["display_name"], created["version"]["version"]) == ("Task completion", 1)
    body = EVALUATE % (await send_capture(jurat)).run_id
    first, again = [await curl(jurat, "POST", "/evaluation/evaluate", body) for _ in range(2)]
    assert (first["already_evaluated"], first["result"]["score"]) == (False, 1)
    assert again == first | {"already_evaluated": True}
    await curl(jurat, "PUT", "/evaluation/budget", BUDGET)
    assert (await jurat.budget()).items() >= {"daily_paid_evaluation_cap": 500, "consumed_today": 0}.items()


@pytest.mark.parametrize(
    ("kind", "config", "expected"),
    [
        ("DETERMINISTIC", ASSERTIONS, lambda run: float("search_docs" in {s.tool_name for s in run.steps})),
        ("DETERMINISTIC", MEASUREMENT, lambda run: run.cost_nanos),
        ("REFERENCE_TRAJECTORY", TRAJECTORY, lambda _: 2 / 3),
        ("LLM_JUDGE", RUBRIC, lambda _: 0.9),
    ],
    ids=["assertions", "measurement", "trajectory", "rubric"],
)
async def test_each_sample_config_scores_a_real_trace(judging, kind, config, expected):
    run = await send_capture(judging)
    body = {"evaluator_id": "sample", "kind": f"EVALUATOR_KIND_{kind}", "config_json": config}
    await judging.post("/evaluation/evaluators", body)
    result = await judging.result({"evaluator_id": "sample", "version": 1}, run.run_id)
    assert result["score"] == pytest.approx(expected(run))
