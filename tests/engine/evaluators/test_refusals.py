import pytest

from engine.evaluators.kinds import EvaluatorKind, parse_config
from engine.validation import AllInvalid, Invalid
from tests.support.client import GROUNDED
from tests.support.subjects import assertion

RULE = assertion("run.error_steps", "lte", 0)
CHAT = "CANONICAL_OPERATION_CHAT"
[CRITERION] = GROUNDED["criteria"]


def assert_refused(kind, config, field, words):
    with pytest.raises(AllInvalid) as raised:
        parse_config(kind, config)
    [error] = raised.value.errors
    assert error.field == f"config.{field}"
    assert words in error.reason


@pytest.mark.parametrize(
    ("rule", "field", "words"),
    [
        (assertion("steps.outcomes", "not_contains", "OUTCOME_UNKNOWN"), "value", "measure instrumentation"),
        (
            assertion("steps.canonical_operations", "contains", "CANONICAL_OPERATION_UNKNOWN"),
            "value",
            "placeholder",
        ),
        (assertion("run.status", "not_equals", "AGENT_RUN_STATUS_UNSPECIFIED"), "value", "placeholder"),
        (assertion("run.status", "equals", "done"), "value", "Use completed or failed."),
        (assertion("steps.outcomes", "contains", "unknown"), "value", "measure instrumentation"),
        (assertion("run.retries", "lte", 1), "field", "Nothing fills 'run.retries'"),
        (assertion("safety.error_steps", "lte", 1), "field", '{"measurement": "safety.error_steps"}'),
        (assertion("run.status", "contains", "x"), "op", "equals or not_equals"),
        (assertion("run.step_count", "equals", 1), "op", "lte or gte"),
        (assertion("steps.tool_names", "equals", "x"), "op", "contains or not_contains"),
        (assertion("run.step_count", "lte", "3"), "value", "compared with `number`"),
        (assertion("steps.tool_names", "contains", 3), "number", "compared with `value`"),
        (assertion("steps.tool_names", "contains", ""), "value", "cannot be empty"),
        (assertion("run.step_count", "lte", None), "number", "needs a `number`"),
        (assertion("run.step_count", "lte", True), "number", "must be a number"),
        (assertion("run.step_count", "lte", float("nan")), "number", "finite"),
        (assertion("run.step_count", "lte", 10**400), "number", "number"),
        (RULE | {"weight": 2}, "weight", "Unknown field"),
    ],
)
def test_an_assertion_is_refused_with_its_place_and_reason(rule, field, words):
    assert_refused(EvaluatorKind.DETERMINISTIC, {"assertions": [RULE, rule]}, f"assertions[1].{field}", words)


@pytest.mark.parametrize(
    ("config", "field", "words"),
    [
        ({}, "assertions", "at least one"),
        ({"assertions": []}, "assertions", "at least one"),
        ({"assertions": RULE}, "assertions", "must be a list"),
        ({"assertions": ["run.status"]}, "assertions[0]", "an object"),
        ({"assertions": [RULE] * 101}, "assertions", "at most 100 entries, not 101"),
        ({"assertions": [RULE], "aggregation": "any"}, "aggregation", "'all' or 'fraction'"),
        ({"assertions": [RULE], "pass_threshold": 70}, "pass_threshold", "at most 1."),
        (
            {"assertions": [RULE, assertion("session.run_count", "lte", 1)]},
            "assertions",
            "No subject answers",
        ),
        ({"measurement": "run.step_count"}, "measurement", "Nothing measures"),
        ({"measurement": "run.cost_nanos", "assertions": [RULE]}, "assertions", "one number"),
        ({"measurement": "run.cost_nanos", "aggregation": "all"}, "aggregation", "one number"),
        ({"measurement": "run.cost_nanos", "pass_threshold": 1}, "pass_threshold", "one number"),
    ],
)
def test_a_deterministic_config_is_refused(config, field, words):
    assert_refused(EvaluatorKind.DETERMINISTIC, config, field, words)


@pytest.mark.parametrize(
    ("changes", "field", "words"),
    [
        ({"reference": []}, "reference", "at least one"),
        ({"reference": [CHAT, "CANONICAL_OPERATION_UNKNOWN"]}, "reference[1]", "measure instrumentation"),
        ({"reference": ["search_docs"]}, "reference[0]", "set step_key to tool_name"),
        ({"reference": [CHAT] * 1001}, "reference", "at most 1000"),
        ({"step_key": "outcome"}, "step_key", "'canonical_operation' or 'tool_name'"),
        ({"match": "greedy"}, "match", "'any_order'"),
        ({"match": "exact", "max_extra_steps": 1}, "max_extra_steps", "no extra step"),
        ({"max_extra_steps": -1}, "max_extra_steps", "at least 0."),
        ({"reference_from": "expected_tools"}, "reference", "either"),
        ({"reference": [], "reference_from": "expected_tools"}, "step_key", "tool_name"),
        ({"order": "strict"}, "order", "Unknown field"),
    ],
)
def test_a_trajectory_is_refused(changes, field, words):
    assert_refused(EvaluatorKind.TRAJECTORY, {"reference": [CHAT]} | changes, field, words)


@pytest.mark.parametrize(
    ("changes", "field", "words"),
    [
        ({"criteria": []}, "criteria", "cannot be empty"),
        ({"criteria": [CRITERION | {"name": str(n)} for n in range(9)]}, "criteria", "at most 8"),
        ({"criteria": [{"name": "grounded"}]}, "criteria[0].description", "required"),
        ({"criteria": [CRITERION | {"name": "  "}]}, "criteria[0].name", "cannot be empty"),
        ({"criteria": [CRITERION | {"weight": 0}]}, "criteria[0].weight", "greater than 0"),
        ({"criteria": [CRITERION | {"scale": 5}]}, "criteria[0].scale", "Unknown field"),
        ({"criteria": [CRITERION, CRITERION | {"name": "Grounded"}]}, "criteria", "twice"),
        ({"evidence": []}, "evidence", "cannot be empty"),
        ({"evidence": ["everything"]}, "evidence[0]", "'run_summary'"),
        ({"evidence": ["tool_calls", "tool_calls"]}, "evidence", "twice"),
        ({"evidence": ["run_summary", "session_transcript"]}, "evidence", "No subject is both"),
        ({"max_evidence_chars": 499}, "max_evidence_chars", "500"),
        ({"max_evidence_chars": 40_001}, "max_evidence_chars", "40,000"),
        ({"allow_side_effects": True}, "allow_side_effects", "may be retried"),
        ({"output_schema": {}}, "output_schema", "Unknown field"),
        ({"temperature": 0}, "temperature", "Unknown field"),
        ({"max_attempts": 0}, "max_attempts", "at least 1."),
    ],
)
def test_a_rubric_is_refused(changes, field, words):
    assert_refused(EvaluatorKind.JUDGE, GROUNDED | changes, field, words)


def test_every_fault_of_a_config_is_reported_at_once():
    with pytest.raises(AllInvalid) as raised:
        parse_config(EvaluatorKind.JUDGE, {})
    assert [error.field for error in raised.value.errors] == ["config.criteria", "config.evidence"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "Not valid JSON"),
        ("{'measurement': 1}", "line 1 column 2"),
        ("[]", "JSON object"),
        ("[" * 100_000, "too deeply nested"),
        (
            '{"measurement": "run.cost_nanos", "measurement": "run.duration_ms"}',
            "'measurement' is there twice",
        ),
    ],
    ids=lambda value: value[:20],
)
def test_config_text_that_is_no_object_is_refused(text, words):
    with pytest.raises(Invalid, match=f"config_json: .*{words}"):
        parse_config(EvaluatorKind.DETERMINISTIC, text)
