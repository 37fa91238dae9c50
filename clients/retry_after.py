"""Reads how long a server asks its client to wait."""

import math
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime


def retry_after_seconds(headers: Mapping[str, str]) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(ValueError):
            seconds = float(headers.get(name, "")) / per_second
            return max(seconds, 0) if math.isfinite(seconds) else None
    with suppress(ValueError, TypeError):
        at = parsedate_to_datetime(headers.get("retry-after", ""))
        return max((at - datetime.now(UTC)).total_seconds(), 0)
    return None
