"""Parses the times and durations that people type."""

import re
from datetime import UTC, datetime, timedelta

_DURATION = re.compile(r"(\d{1,5}(?:\.\d+)?)([smhdw])")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def parse_duration(text: str) -> timedelta:
    match = _DURATION.fullmatch(text.strip())
    if match is None:
        raise ValueError(f"{text!r} is not a time span. Write a number and s, m, h, d or w, such as 24h.")
    return timedelta(seconds=float(match[1]) * _SECONDS[match[2]])


def parse_time(text: str, now: datetime) -> datetime:
    """An ISO 8601 time (UTC unless it has an offset), or a span such as `7d`, meaning that long ago."""
    try:
        if _DURATION.fullmatch(text.strip()):
            return now - parse_duration(text)
        parsed = datetime.fromisoformat(text)
        return parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise ValueError(
            f"{text!r} is not a time. Write an ISO time such as 2026-03-01T09:00Z, or a span such as 24h."
        ) from None
