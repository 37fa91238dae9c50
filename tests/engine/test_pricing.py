from datetime import UTC, datetime

import genai_prices
import pytest
from pydantic import ValidationError

from engine.pricing import ModelPrice, Prices
from engine.usage import Usage

AT = datetime(2026, 12, 1, tzinfo=UTC)
CACHED = Usage(input_tokens=300, output_tokens=10, cache_read_tokens=40, cache_write_tokens=25)


def test_cached_tokens_are_part_of_the_input_and_only_the_rest_costs_the_full_rate():
    prices = Prices({"house": ModelPrice(input=10, output=20, cache_read=1, cache_write=12)})
    assert prices.cost_nanos("house", CACHED, AT) == (235 * 10 + 40 * 1 + 25 * 12 + 10 * 20) * 1000


@pytest.mark.parametrize("usage", [CACHED, Usage(900_000, 5_000, 300_000, 1_000)])
@pytest.mark.parametrize(
    "model", ["claude-sonnet-4-5-20250929", "gpt-4.1-mini", "gemini-2.5-pro", "deepseek-chat", "grok-3"]
)
def test_listed_models_cost_what_genai_prices_calculates(model, usage):
    expected = genai_prices.calc_price(
        genai_prices.Usage(
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cache_read_tokens=usage.cache_read_tokens,
            cache_write_tokens=usage.cache_write_tokens,
        ),
        model,
        genai_request_timestamp=AT,
    )
    assert Prices().cost_nanos(model, usage, AT) == round(expected.total_price * 10**9)


@pytest.mark.parametrize(
    ("spelling", "model"),
    [
        ("anthropic/claude-sonnet-4-5", "claude-sonnet-4-5"),
        ("openai:GPT-4o", "gpt-4o"),
        ("models/gemini-2.5-flash", "gemini-2.5-flash"),
    ],
)
def test_a_provider_prefix_does_not_change_the_price(spelling, model):
    assert Prices().cost_nanos(spelling, CACHED, AT) == Prices().cost_nanos(model, CACHED, AT) > 0


@pytest.mark.parametrize("model", ["us.anthropic.claude-sonnet-4-5-20250929-v1:0", "text-embedding-3-small"])
def test_ids_that_do_not_name_their_provider_are_priced(model):
    assert Prices().cost_nanos(model, Usage(input_tokens=1000), AT) > 0


def test_an_unknown_model_has_no_cost():
    assert Prices().cost_nanos("house-model-7b", CACHED, AT) is None


def test_an_override_wins_and_covers_the_dated_ids_of_its_alias():
    prices = Prices({"claude-sonnet-4-5": ModelPrice(input=1, output=0)})
    assert prices.cost_nanos("claude-sonnet-4-5-20250929", CACHED, AT) == 300_000


def test_a_negative_rate_is_refused():
    with pytest.raises(ValidationError):
        ModelPrice(input=-1, output=1)
