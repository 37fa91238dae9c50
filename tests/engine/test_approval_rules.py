from datetime import UTC, datetime, timedelta

import pytest
from pydantic import ValidationError

from clients.mcp.config import ToolSettings
from engine.approval_conditions import is_met
from engine.approvals import reminder_time

SCHEMA = {"properties": {"to": {"type": "string"}, "$top": {"type": "integer"}}}


@pytest.mark.parametrize(
    ("expression", "arguments", "answer"),
    [
        ("arguments.amount < 50", {"amount": 49.5}, True),
        ("arguments.amount < 50", {"amount": 50}, False),
        ("arguments['$top'] < 5", {"$top": 1}, True),
        ("arguments.amount < 50", {}, "lack amount"),
        ("arguments.amount < 50", {"amount": "planted"}, "applies < to string and int64"),
        ("arguments.amount", {"amount": 1}, "no boolean"),
        ("arguments.to != 'x'", {"to": ["planted"]}, "input schema"),
        ("true", "planted", "input schema"),
        ("arguments.to == 'a'", {"to": "a\0planted"}, "NUL"),
        ("!(arguments.amount > 50)", {"amount": float("nan")}, "not finite"),
        ("arguments[arguments.to]", {"to": "planted"}, "a key that the expression reads"),
    ],
)
def test_only_a_plain_true_meets_a_rule(expression, arguments, answer):
    found = is_met(expression, SCHEMA, arguments)
    assert found is answer if isinstance(answer, bool) else answer in found and "planted" not in found


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"approve_if": "arguments.amount <"}, "approve_if: Line 1, column 19"),
        ({"approve_if": ""}, "approve_if: "),
        ({"approve_if": "amount < 5"}, "The variables are arguments"),
        ({"approve_if": "size(arguments)"}, "must give a boolean"),
        ({"approve_if": "arguments.id.matches('(?=a)')"}, "RE2"),
        ({"approvers": 0}, "greater than or equal to 1"),
        ({"approvers": 2, "requires_approval": False}, "without requires_approval"),
        ({"metadata": {"people_only": True}}, "gate nothing"),
    ],
)
def test_a_rule_that_cannot_work_is_refused(settings, said):
    with pytest.raises(ValidationError, match=said):
        ToolSettings(**{"requires_approval": True, **settings})


def test_a_reminder_leaves_time_to_act():
    at, minute = datetime(2027, 1, 1, tzinfo=UTC), timedelta(minutes=1)
    times = [reminder_time(at, minutes * minute) for minutes in (3, 60, 7 * 1440)]
    assert times == [None, at + 45 * minute, at + timedelta(days=6)]
