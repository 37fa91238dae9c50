"""A check that fails on the original text must never pass on the masked text."""

from types import SimpleNamespace

import pytest

from engine.approval_conditions import is_met
from engine.datasets.items import Item
from engine.evaluations.subjects import Case, Subject, SubjectKind
from engine.evaluators.kinds import EvaluatorKind, parse_config
from engine.masking.items import mask_item
from engine.traces.runs import Operation
from tests.support.masking import CARD, EMAIL, masker

SAID = f"Card 4111 1111 1111 1111 is refunded, {EMAIL}."
LACKS = {"check": "contains", "negate": True}
MASKED = ("masked_value",)


@pytest.mark.parametrize(
    ("config", "output", "expected", "wanted"),
    [
        (LACKS | {"value": "4111 1111 1111 1111"}, SAID, None, "fail"),
        (LACKS | {"value": CARD}, SAID, None, "fail"),
        (LACKS | {"value": "5555555555554444"}, SAID, None, "pass"),
        (LACKS | {"value": "4111"}, SAID, None, MASKED),
        (LACKS | {"value": "@example.com"}, SAID, None, MASKED),
        (LACKS | {"value": "EMP-"}, "By EMP-123456.", None, MASKED),
        (LACKS | {"value": "sorry"}, SAID, None, "pass"),
        (LACKS | {"value": "[card:"}, SAID, None, "fail"),
        (LACKS, SAID, "1111", MASKED),
        ({"check": "contains", "value": "email"}, SAID, None, "fail"),
        ({"check": "contains"}, SAID, EMAIL, "pass"),
        ({"check": "equals_expected"}, SAID, SAID, "pass"),
        ({"check": "equals_expected"}, EMAIL, "other@example.com", "fail"),
        ({"check": "equals_expected"}, f'{{"n": {CARD}}}', {"n": int(CARD)}, "pass"),
        ({"check": "regex", "pattern": r"3[47]\d{13}", "negate": True}, "378282246310005", None, MASKED),
        ({"check": "regex", "pattern": r"\d{16}", "negate": True}, "Nothing.", None, "pass"),
        ({"check": "regex", "pattern": r"^\D*$"}, SAID, None, "fail"),
        ({"check": "regex", "pattern": r"refunded, \S+@"}, SAID, None, "pass"),
        ({"check": "json_schema", "json_schema": {"not": {"const": EMAIL}}}, f'"{EMAIL}"', None, "fail"),
        ({"expression": f"!answer.contains('{EMAIL}')"}, SAID, None, "fail"),
        ({"expression": f"output.n != {CARD}"}, {"n": int(CARD)}, None, "fail"),
        ({"expression": "!answer.endsWith('@example.com')"}, EMAIL, None, MASKED),
        ({"expression": r"!answer.matches('EMP-\\d+')"}, "By EMP-123456.", None, MASKED),
        ({"expression": r"!answer.matches('\\[(card|iban):')"}, SAID, None, "fail"),
        ({"expression": f"!answer.contains('[iban:') && !answer.contains('{EMAIL}')"}, SAID, None, "fail"),
        ({"expression": r"!answer.matches('\\[iban:') && answer.contains('refund')"}, SAID, None, "pass"),
        (
            {"check": "json_schema", "json_schema": {"not": {"pattern": "^37"}}},
            '"378282246310005"',
            None,
            MASKED,
        ),
        ({"check": "regex", "pattern": r"^[a-z]+@example\.com$"}, EMAIL, None, MASKED),
        ({"expression": "!answer.contains(item.expected_output)"}, SAID, "@example.com", MASKED),
        ({"expression": "answer.contains(item.expected_output)"}, "Phone: 4155550132", "4155550132", MASKED),
        ({"expression": "answer.contains(item.expected_output)"}, SAID, f"refunded, {EMAIL}", "pass"),
        ({"check": "regex", "pattern": r"ORD-\d+"}, SAID, None, "fail"),
        ({"expression": r"answer.matches('^\\+44\\d{10}$')"}, "+442079460958", None, MASKED),
        (
            {"check": "json_schema", "json_schema": {"properties": {"to": {"pattern": r"^\+44\d{10}$"}}}},
            {"to": "+442079460958"},
            None,
            MASKED,
        ),
        (
            {"expression": "output.a == output.b && output.n < 5"},
            {"a": EMAIL, "b": EMAIL, "n": 1},
            None,
            "pass",
        ),
    ],
)
def test_a_check_gives_the_true_verdict_or_none(config, output, expected, wanted):
    mask = masker(patterns=[r"EMP-\d{6}"])
    check = parse_config(
        EvaluatorKind.OUTPUT_CHECK if "check" in config else EvaluatorKind.EXPRESSION, config
    )
    item = mask_item(mask, Item(id="a", input="q", expected_output=expected))
    outcome = check.score_masked(Subject(SubjectKind.DATASET_ITEM, case=Case(item, mask.json(output))), mask)
    assert (getattr(outcome, "label", None) or outcome.missing) == wanted


@pytest.mark.parametrize(
    ("expression", "answer"),
    [
        (f"arguments.to != '{EMAIL}'", False),
        ("!arguments.to.endsWith('@example.com')", "It depends on a value that was masked."),
        ("!arguments.to.matches('(?i)example')", "It depends on a value that was masked."),
        ("!arguments.to.contains('@')", False),
        (f"arguments.to == '{EMAIL}'", False),  # The tool would be given the placeholder.
        ("arguments.to != 'other@example.com' && arguments.limit < 5", True),
        ("arguments.to.startsWith('[email:')", True),
    ],
)
def test_no_call_is_approved_because_its_argument_was_masked(expression, answer):
    assert is_met(expression, {}, masker().json({"to": EMAIL, "limit": 1}), masker()) == answer


@pytest.mark.parametrize("is_masked", [True, False])
def test_a_trajectory_finds_a_tool_whose_name_a_pattern_masks(is_masked):
    mask = masker(patterns=[r"EMP-\d{6}"])
    name = mask.text("get_EMP-123456") if is_masked else "get_EMP-123456"
    step = SimpleNamespace(tool_name=name, canonical_operation=Operation.EXECUTE_TOOL)
    check = parse_config(EvaluatorKind.TRAJECTORY, {"step_key": "tool_name", "reference": ["get_EMP-123456"]})
    assert check.score_masked(SimpleNamespace(steps=[step], has_lost_spans=False), mask).label == "pass"
