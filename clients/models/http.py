"""What the providers' SDKs share: their HTTP settings, and what a failed HTTP call means for a judge."""

import logging
from collections.abc import Mapping
from typing import Any

import httpx2

from clients.retry_after import retry_after_seconds
from engine.evaluations.outcomes import ErrorType, ProfileProblem
from engine.judge.messages import FaultKind, ModelFault

TIMEOUT = httpx2.Timeout(None, connect=10)
"""The call as a whole has a deadline of its own."""
_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.ProxyError)
_SUBJECTS_FAULT = (ErrorType.CONTEXT_WINDOW, ErrorType.MODEL_REFUSAL)


def quiet_logs(sdk: str) -> None:
    """Below WARNING, an SDK and its HTTP client log whole requests and the provider's own words."""
    for name in (sdk, "httpx2", "httpcore2"):
        logging.getLogger(name).setLevel(logging.WARNING)


def given(**parameters: Any) -> dict[str, Any]:
    """Leaves out the parameters that are None, which an SDK would send as null."""
    return {name: value for name, value in parameters.items() if value is not None}


def status_fault(
    status: int,
    headers: Mapping[str, str],
    cause: ErrorType | None = None,
    problem: ProfileProblem | None = None,
) -> ModelFault:
    """Classifies an HTTP error. `cause` and `problem` are what the provider found in the error's body."""
    if cause in _SUBJECTS_FAULT:
        return ModelFault(FaultKind.PERMANENT, status, cause=cause)
    if not (cause or problem):
        is_wrong_url = status < 400 or status in (404, 405)
        problem = ProfileProblem.URL if is_wrong_url else ProfileProblem.KEY if status in (401, 403) else None
    if cause or problem in (ProfileProblem.URL, ProfileProblem.KEY, ProfileProblem.MODEL):
        kind = FaultKind.NEEDS_REPAIR
    elif status in (408, 409, 429, 499) or (status >= 500 and status != 501):
        kind = FaultKind.TRANSIENT
    else:
        kind = FaultKind.PERMANENT
    return ModelFault(kind, status, retry_after_seconds(headers), cause=cause, problem=problem)


def transport_fault(error: BaseException | None) -> ModelFault:
    """Classifies a call that got no HTTP answer. Pass the cause of an SDK's connection error."""
    match error:
        case httpx2.LocalProtocolError() | UnicodeEncodeError(encoding="ascii"):
            # A header that cannot be sent, such as a key pasted with its line break.
            return ModelFault(FaultKind.NEEDS_REPAIR, problem=ProfileProblem.KEY)
        case UnicodeEncodeError(encoding="utf-8"):
            return ModelFault(FaultKind.PERMANENT)
    return ModelFault(FaultKind.TRANSIENT, maybe_billed=not isinstance(error, _NEVER_SENT))


def unreadable_reply(response: httpx2.Response) -> ModelFault:
    """Classifies a success whose body is not a reply of the provider's API."""
    if "html" in response.headers.get("content-type", ""):  # A gateway's maintenance page.
        return ModelFault(FaultKind.TRANSIENT, response.status_code, problem=ProfileProblem.URL)
    return ModelFault(FaultKind.UNUSABLE, response.status_code, maybe_billed=True, problem=ProfileProblem.URL)
