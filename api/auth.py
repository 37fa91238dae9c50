"""Authenticates a request's key as a `Caller`.

A route declares the scope it needs by its parameter's type.
"""

import base64
from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPBearer

from engine.access import Caller, Scope
from services.context import Context
from services.problems import Problem, require
from services.tenancy import keys

_Declared = Annotated[object, Depends(HTTPBearer(scheme_name="key", auto_error=False))]
"""Declares the bearer key in the OpenAPI document. `AuthMiddleware` has already checked it."""


async def authenticate(ctx: Context, authorization: str, allow_basic: bool = False) -> Caller:
    scheme, _, secret = authorization.partition(" ")
    if scheme.lower() == "basic" and allow_basic:
        secret = _basic_password(secret)
    elif scheme.lower() != "bearer":
        raise _unauthenticated("Send an API key in the header `Authorization: Bearer <key>`.")
    return await keys.authenticate(ctx, secret)


def require_scopes(*scopes: Scope) -> Callable[..., Awaitable[Caller]]:
    async def caller(request: Request, _: _Declared) -> Caller:
        return require(request.state.caller, *scopes)

    return caller


def require_either(usual: Scope, other: Scope) -> Callable[..., Awaitable[Caller]]:
    """Accepts either scope, for a list that someone with only `other` must see to do their work."""

    async def caller(request: Request, _: _Declared) -> Caller:
        found: Caller = request.state.caller
        return found if other in found.scopes else require(found, usual)

    return caller


AnyCaller = Annotated[Caller, Depends(require_scopes())]
Ingester = Annotated[Caller, Depends(require_scopes(Scope.INGEST))]
Reader = Annotated[Caller, Depends(require_scopes(Scope.READ))]
ContentReader = Annotated[Caller, Depends(require_scopes(Scope.CONTENT_READ))]
Searcher = Annotated[Caller, Depends(require_scopes(Scope.READ, Scope.CONTENT_READ))]
Evaluating = Annotated[Caller, Depends(require_scopes(Scope.EVALUATE))]
Configurer = Annotated[Caller, Depends(require_scopes(Scope.CONFIGURE))]
ContentConfigurer = Annotated[Caller, Depends(require_scopes(Scope.CONFIGURE, Scope.CONTENT_READ))]
Improver = Annotated[Caller, Depends(require_scopes(Scope.CONTENT_READ, Scope.EVALUATE, Scope.CONFIGURE))]
Approver = Annotated[Caller, Depends(require_scopes(Scope.APPROVE))]
Admin = Annotated[Caller, Depends(require_scopes(Scope.ADMIN))]
FeedbackSender = Annotated[Caller, Depends(require_scopes(Scope.FEEDBACK))]
ReaderOrAdmin = Annotated[Caller, Depends(require_either(Scope.READ, Scope.ADMIN))]
ReaderOrApprover = Annotated[Caller, Depends(require_either(Scope.READ, Scope.APPROVE))]
ReaderOrEvaluating = Annotated[Caller, Depends(require_either(Scope.READ, Scope.EVALUATE))]
ReaderOrConfigurer = Annotated[Caller, Depends(require_either(Scope.READ, Scope.CONFIGURE))]


def _basic_password(credentials: str) -> str:
    try:
        return base64.b64decode(credentials).decode().partition(":")[2]
    except ValueError:
        raise _unauthenticated("The Basic credentials are not base64 text.") from None


def _unauthenticated(detail: str) -> Problem:
    return Problem(401, "unauthenticated", detail, {"WWW-Authenticate": "Bearer"})
