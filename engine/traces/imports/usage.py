"""Reads the token counts of OpenAI, Anthropic, LangChain and LangSmith as GenAI attributes."""

from engine.traces.values import Attributes, Value, count, first, mapping

_DETAILS = ("input_token_details", "input_tokens_details", "prompt_token_details", "prompt_tokens_details")
_OUTPUT_DETAILS = ("completion_tokens_details", "output_tokens_details")


def usage_attributes(*candidates: Value) -> Attributes:
    """Reads the first candidate that counts any tokens. With none, the usage stays unknown."""
    for usage in map(mapping, candidates):
        tokens_in = count(first(usage, ("input_tokens", "prompt_tokens")))
        tokens_out = count(first(usage, ("output_tokens", "completion_tokens")))
        if not (tokens_in or tokens_out):
            continue
        details = mapping(first(usage, _DETAILS))
        read, written = (
            count(first(details, ("cache_read", "cached_tokens"))),
            count(details.get("cache_creation")),
        )
        if not details and tokens_in is not None:
            # Anthropic counts cached tokens beside the input, where the others count them within it.
            read, written = (count(usage.get(f"cache_{way}_input_tokens")) for way in ("read", "creation"))
            tokens_in += (read or 0) + (written or 0) if "input_tokens" in usage else 0
        return {
            "gen_ai.usage.input_tokens": tokens_in,
            "gen_ai.usage.output_tokens": tokens_out,
            "gen_ai.usage.cache_read.input_tokens": read,
            "gen_ai.usage.cache_creation.input_tokens": written,
            "gen_ai.usage.total_tokens": count(usage.get("total_tokens")),
            "gen_ai.usage.reasoning.output_tokens": count(
                mapping(first(usage, _OUTPUT_DETAILS)).get("reasoning_tokens")
            ),
        }
    return {}
