"""Template filters that format values. Each returns plain text, which the template then escapes."""

import json
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any
from urllib.parse import urlencode

from pydantic import JsonValue

from api.console.remedies import with_links
from engine import money
from engine.experiments.answers import split_item_ref
from engine.experiments.formatting import number
from engine.short_names import short_name
from engine.statistics.intervals import Interval

UNKNOWN = "\N{EN DASH}"

_INVISIBLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_TONES = {
    "good": "pass approved completed success ok active better",
    "bad": "fail failed rejected error firing worse no_worker judge_unavailable",
    "warn": "pending awaiting_approval inconclusive withheld over_budget approval_limit paused no_match "
    "rate_limited waiting_for_money",
    "busy": "running scheduled delayed",
}


def words(name: str | None) -> str:
    """Turns an enum name into words: `AGENT_RUN_STATUS_COMPLETED` becomes "completed"."""
    return short_name(name or "unknown").replace("_", " ").replace("llm", "LLM")


def tone(state: str | None) -> str:
    name = words(state).replace(" ", "_")
    return next((tone for tone, states in _TONES.items() if name in states.split()), "quiet")


def count(value: int | None) -> str:
    return UNKNOWN if value is None else f"{value:,}"


def dollars(nanos: int | None) -> str:
    return money.dollars(nanos) or UNKNOWN


def exact_dollars(nanos: int | None) -> str:
    return "" if nanos is None else f"{Decimal(nanos).scaleb(-9).normalize():f}"


def duration(ms: float | None) -> str:
    if ms is None:
        return UNKNOWN
    for unit, size, from_ms in (("d", 864e5, 1728e5), ("h", 36e5, 72e5), ("min", 6e4, 12e4), ("s", 1e3, 1e3)):
        if abs(ms) >= from_ms:
            return f"{ms / size:,.1f} {unit}"
    return f"{ms:.1f} ms" if 0 < abs(ms) < 10 else f"{ms:.0f} ms"


def figure(value: float | None, unit: str | None = None, signed: bool = False) -> str:
    """Formats a score, a measurement in its `unit`, or with the unit "%" a rate."""
    if value is None:
        return UNKNOWN
    sign = "-" if value < 0 else "+" if signed and value > 0 else ""
    match unit:
        case "%":
            return number(value, percent=True, signed=signed)
        case "milliseconds":
            return sign + duration(abs(value))
        case money.COST_UNIT:
            return sign + dollars(round(abs(value)))
        case None:
            return f"{value:{'+' if signed else ''}z.2f}"
    return f"{sign}{abs(value):,.1f}".removesuffix(".0")


def bounds(interval: Interval | None, unit: str | None = None, signed: bool = False) -> str:
    if interval is None:
        return "nothing to estimate from"
    if interval.low is None and interval.high is None:
        return "too few for an interval"
    ends = (interval.low, interval.high)
    return " to ".join("no bound" if end is None else figure(end, unit, signed) for end in ends)


def visible(text: str) -> str:
    """Spells out control characters, and those that would reorder the text around them."""
    return _INVISIBLE.sub(lambda found: ascii(found[0])[1:-1], text)


def exact_json(value: JsonValue) -> str:
    """Formats JSON with every invisible character escaped, for arguments that a person approves."""
    text = json.dumps(value, indent=2, ensure_ascii=False)
    return "".join(each if each.isprintable() or each == "\n" else json.dumps(each)[1:-1] for each in text)


def prose_and_code(text: str) -> list[str]:
    """Splits a message at backticks, so that every second part is code."""
    return re.split("`([^`]+)`", text)


def short(ref: str) -> str:
    """Shortens hex ids and digests to their first eight digits."""
    return re.sub(r"\b([0-9a-f]{8})[0-9a-f]{8,}\b", r"\1", ref)


def score_value(value: bool | float | str) -> str:
    """An outside score as a condition spells it: true, 4 or a word."""
    return value if isinstance(value, str) else json.dumps(value).removesuffix(".0")


def item_page(ref: str) -> str:
    experiment_id, item_id, _ = split_item_ref(ref)
    return f"/console/experiments/{experiment_id}/item?{urlencode({'id': item_id})}"


FILTERS: dict[str, Callable[..., Any]] = {
    "words": words,
    "tone": tone,
    "number": count,
    "dollars": dollars,
    "exact_dollars": exact_dollars,
    "duration": duration,
    "figure": figure,
    "bounds": bounds,
    "visible": visible,
    "exact_json": exact_json,
    "prose_and_code": prose_and_code,
    "with_links": with_links,
    "short": short,
    "item_page": item_page,
    "score_value": score_value,
}
