"""Reads one call's token counts, so that input includes cached tokens and output includes reasoning.

Providers differ in that, and libraries pass their counts on. Each call is corrected by its own evidence.
"""

import re
from typing import NamedTuple

from engine.traces.conventions.catalog import NAMES
from engine.traces.values import Attributes, count, first

_OUTPUT_HAS_REASONING = re.compile("claude|anthropic|nova-", re.I)
"""For these models, what shows only in the total is cached input. For others it is reasoning."""


class TokenCounts(NamedTuple):
    input: int | None = None
    output: int | None = None
    cache_read: int | None = None
    cache_write: int | None = None


def reported(facts: Attributes) -> TokenCounts:
    """The counts as the span has them, but for input that is known to leave out its cached share."""
    names = (NAMES.input_tokens, NAMES.output_tokens, NAMES.cache_read_tokens, NAMES.cache_write_tokens)
    tokens_in, tokens_out, read, written = (count(first(facts, each)) for each in names)
    cached = (read or 0) + (written or 0)
    if (uncached := count(first(facts, NAMES.uncached_input_tokens))) is not None:
        tokens_in = uncached + cached
    elif tokens_in is not None and tokens_in < cached:
        tokens_in += cached
    # No real call uses no tokens: all zeros are what a library writes when it does not know.
    return (
        TokenCounts(tokens_in, tokens_out, read, written)
        if tokens_in or tokens_out or cached
        else TokenCounts()
    )


def corrected(counts: TokenCounts, facts: Attributes, model: str) -> TokenCounts:
    """Adds the tokens that only the reported total, or the count of reasoning, reveals."""
    if counts.input is None or counts.output is None:
        return counts
    reasoning = count(first(facts, NAMES.reasoning_tokens)) or 0
    total = count(first(facts, NAMES.total_tokens)) or 0
    if (extra := total - counts.input - counts.output) <= 0:
        return counts._replace(output=counts.output + reasoning) if reasoning > counts.output else counts
    read, written = counts.cache_read or 0, counts.cache_write or 0
    if reasoning and extra - reasoning in (0, read, written, read + written):
        hidden_input = extra - reasoning
    elif extra in (read, written, read + written) or _OUTPUT_HAS_REASONING.search(model):
        hidden_input = extra
    else:
        hidden_input = 0
    return counts._replace(input=counts.input + hidden_input, output=counts.output + extra - hidden_input)
