"""Reads a provider's own `usage` object, for the conventions that record it as it came."""

from engine.traces.conventions.convention import Names
from engine.traces.values import Attributes, first, mapping

_FACTS = ("input", "uncached_input", "output", "total", "cache_read", "cache_write")


def usage_names(prefix: str) -> dict[str, Names]:
    """The part of a vocabulary that `unpack_usage` fills."""
    return {f"{fact}_tokens": (f"{prefix}.usage.{fact}",) for fact in _FACTS}


def unpack_usage(prefix: str, usage: Attributes) -> Attributes:
    details = mapping(first(usage, ("prompt_tokens_details", "input_tokens_details")))
    is_anthropic = "cache_read_input_tokens" in usage and "total_tokens" not in usage
    found = {
        "uncached_input" if is_anthropic else "input": first(usage, ("prompt_tokens", "input_tokens")),
        "output": first(usage, ("completion_tokens", "output_tokens")),
        "total": usage.get("total_tokens"),
        "cache_read": usage.get("cache_read_input_tokens") or details.get("cached_tokens"),
        "cache_write": usage.get("cache_creation_input_tokens") or details.get("cache_write_tokens"),
    }
    return {f"{prefix}.usage.{fact}": value for fact, value in found.items()}
