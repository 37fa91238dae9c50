"""Errors as RFC 9457 problem documents, each with a stable `code`."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

import structlog
from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict
from starlette.exceptions import HTTPException

from clients.temporal import TemporalUnavailable
from engine.validation import AllInvalid, Invalid, field_errors
from services.problems import Problem, invalid
from store.database import StoreUnavailable

log = structlog.get_logger(__name__)

MEDIA_TYPE = "application/problem+json"

_NO_ROUTE = (
    "No route has this method and path. OTLP goes to POST /v1/traces and /v1/logs, and Jurat takes no "
    "metrics. Of Langfuse's API, it takes only traces and new scores. GET /api/v1/openapi.json "
    "lists the other routes."
)


class ProblemDocument(BaseModel):
    model_config = ConfigDict(extra="allow")

    type: str = "about:blank"
    title: str
    status: int
    code: str
    detail: str


def as_problem(error: Exception) -> Problem:
    match error:
        case Problem():
            return error
        case Invalid():
            return invalid([error])
        case AllInvalid():
            return invalid(error.errors)
        case RequestValidationError():
            return invalid([each for detail in error.errors() for each in _request_errors(detail)])
        case HTTPException(detail="There was an error parsing the body"):
            return invalid(
                [Invalid("body", "It is not UTF-8, is nested too deeply, or holds too long a number.")]
            )
        case HTTPException(status_code=404 | 405, detail="Not Found" | "Method Not Allowed"):
            status = HTTPStatus(error.status_code)
            return Problem(status, status.name.lower(), _NO_ROUTE, error.headers)
        case HTTPException():
            status = HTTPStatus(error.status_code)
            code = "request_too_large" if status == 413 else status.name.lower()
            return Problem(status, code, error.detail, error.headers)
        case StoreUnavailable(fault=fault) if fault:
            log.warning("store unavailable", cause=fault)
            detail = f"{fault.detail} {fault.remedy}"
            return Problem(503, "store_unavailable", detail, {"Retry-After": "5"}, cause=fault)
        case StoreUnavailable():
            log.warning("store unavailable", exc_info=error.__cause__)
            detail = "The database is unreachable or overloaded. Retry shortly."
            return Problem(503, "store_unavailable", detail, {"Retry-After": "2"})
        case TemporalUnavailable():
            detail = f"Temporal did not take the request ({error}). Retry shortly; `jurat doctor` checks it."
            return Problem(503, "temporal_unavailable", detail, {"Retry-After": "2"})
    log.error("request failed", exc_info=error)
    return Problem(500, "internal_error", "Jurat failed on this request. The server's log says where.")


def response_for(error: Exception) -> JSONResponse:
    problem = as_problem(error)
    title = HTTPStatus(problem.status).phrase
    document = ProblemDocument(
        title=title, status=problem.status, code=problem.code, detail=problem.detail, **problem.members
    )
    return JSONResponse(document.model_dump(mode="json"), problem.status, problem.headers, MEDIA_TYPE)


async def handle(_: Request, error: Exception) -> JSONResponse:
    return response_for(error)


def _request_errors(detail: Mapping[str, Any]) -> list[Invalid]:
    source, *location = detail["loc"]
    if detail["type"] == "json_invalid":
        return [Invalid("body", f"Not valid JSON, at character {location[0]}.")]
    if isinstance(detail.get("input"), bytes):
        return [Invalid("body", "Send JSON, with the header Content-Type: application/json.")]
    errors = field_errors([{**detail, "loc": location}])
    return [error if error.field else Invalid(source, error.reason) for error in errors]
