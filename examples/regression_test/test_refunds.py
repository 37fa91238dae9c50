import pytest
from shop import reply


@pytest.mark.jurat("refunds.jsonl", evaluators=["fair_refund.yaml"], gate="gate.yaml")
def test_refunds(input, history):
    return reply(input, history)
