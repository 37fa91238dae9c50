"""What a failed model call means: whether to try again, and whether it may have cost money."""

import math
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import anthropic
import httpx2

from engine.judge.exchange import FaultKind, ModelFault

_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.ProxyError)


def fault_of(error: Exception) -> ModelFault:
    match error:
        case anthropic.APIStatusError():
            return ModelFault(_kind_of(error), error.status_code, _retry_after(error.response.headers))
        case anthropic.APIConnectionError(__cause__=httpx2.LocalProtocolError()):
            # A header that cannot be sent, such as a key pasted with its line break.
            return ModelFault(FaultKind.NEEDS_REPAIR)
        case anthropic.APIConnectionError():
            return ModelFault(FaultKind.TRANSIENT, maybe_billed=not isinstance(error.__cause__, _NEVER_SENT))
        case TimeoutError() | httpx2.HTTPError():
            return ModelFault(FaultKind.TRANSIENT, maybe_billed=True)
        case UnicodeEncodeError(encoding="utf-8"):
            return ModelFault(FaultKind.PERMANENT)
        case _:
            # The request could not be signed: a cloud's package or credentials are missing.
            return ModelFault(FaultKind.NEEDS_REPAIR)


def _kind_of(error: anthropic.APIStatusError) -> FaultKind:
    status = error.status_code
    is_spend_limit = (error.error_code or "").endswith("spend_limit_reached")
    if status < 400 or status in (401, 402, 403, 404) or is_spend_limit:
        return FaultKind.NEEDS_REPAIR
    if status in (408, 409, 429, 499) or (status >= 500 and status != 501):
        return FaultKind.TRANSIENT
    return FaultKind.PERMANENT


def _retry_after(headers: httpx2.Headers) -> float | None:
    value = headers.get("retry-after", "")
    with suppress(ValueError):
        seconds = float(value)
        return max(seconds, 0) if math.isfinite(seconds) else None
    with suppress(ValueError, TypeError):
        return max((parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds(), 0)
    return None
