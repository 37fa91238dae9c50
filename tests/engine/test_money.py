import pytest
from pydantic import ValidationError

from engine.budget import Budget
from engine.experiments.gate import Gate
from engine.experiments.gate_checks import check_gate
from engine.money import dollars, parse_dollars
from engine.validation import Invalid


@pytest.mark.parametrize(
    ("text", "nanos"),
    [
        ("$0.25", 250_000_000),
        ("2", 2 * 10**9),
        ("$.000000001", 1),
        ("$123456789.123456789", 123456789123456789),
    ],
)
def test_dollars_are_read_exactly(text, nanos):
    assert parse_dollars(text) == nanos


@pytest.mark.parametrize("text", ["", "$", "$-1", "$nan", "$inf", "$1e999999999", "$0.0000000001", "$1,000"])
def test_what_is_no_amount_is_refused(text):
    with pytest.raises(ValueError, match="such as"):
        parse_dollars(text)


@pytest.mark.parametrize(
    ("nanos", "shown"),
    [
        (None, None),
        (0, "$0.00"),
        (1, "$0.000000001"),
        (12_345, "$0.000012"),
        (99_999, "$0.0001"),
        (600_000, "$0.0006"),
        (250_000_000, "$0.25"),
        (1234_567_000_000, "$1,234.57"),
    ],
)
def test_only_nothing_prints_as_zero(nanos, shown):
    assert dollars(nanos) == shown


def test_a_string_without_the_dollar_sign_is_not_taken_for_dollars_or_nanos():
    with pytest.raises(ValidationError, match="valid integer"):
        Budget(daily_paid_evaluation_cap=1, daily_cost_cap_nanos="5")


def test_a_gate_takes_dollars_only_for_a_cost():
    gate = Gate(requirements=[{"evaluator": "it", "ceiling": "$0.02"}])
    check_gate(gate, {"it": "nanodollars"})
    assert gate == Gate(requirements=[{"evaluator": "it", "ceiling": 20_000_000}])
    with pytest.raises(Invalid, match=r"requirements\[0\].ceiling: Only a limit on a cost"):
        check_gate(gate, {"it": "milliseconds"})
