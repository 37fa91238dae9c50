import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.sampling.selection import draw, is_sampled

RATES = st.floats(0, 1)


@given(st.uuids(), RATES, RATES)
def test_a_lower_rate_selects_a_subset_of_a_higher(run_id, one, other):
    low, high = sorted((one, other))
    assert is_sampled(run_id.hex, high) or not is_sampled(run_id.hex, low)
    assert is_sampled(run_id.hex, 1) and not is_sampled(run_id.hex, 0)


def test_consecutive_ids_are_sampled_at_the_rate():
    assert sum(is_sampled(f"{number:032x}", 0.1) for number in range(20_000)) == pytest.approx(2000, abs=150)


def test_the_hash_is_the_start_of_the_sha256():
    assert draw("abc") == 0xBA7816BF8F01CFEA / 2**64
