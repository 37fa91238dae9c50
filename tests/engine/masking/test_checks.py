"""A check that fails on the original text must never pass on the masked text."""

import pytest

from engine.datasets.items import Item
from engine.evaluations.subjects import Case, Subject, SubjectKind
from engine.evaluators.kinds import EvaluatorKind, parse_config
from engine.masking.items import mask_item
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
