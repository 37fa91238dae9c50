"""The ASGI middleware that every request passes through."""

import time
from http import HTTPMethod

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from api.auth import authenticate
from api.body_limits import is_plain_refusal, limit_body, too_many_bytes
from api.problems import response_for
from clients.metrics import Metrics
from engine.validation import Invalid
from services.context import Context
from services.problems import invalid

_OPEN_PATHS = ("/", "/healthz", "/readyz")
_SELF_AUTHENTICATING = ("/console", "/v1/", "/api/public/otel/", "/feedback/")
"""The console signs in with a cookie, OTLP has error replies of its own, and a feedback link is signed."""
_LANGFUSE = "/api/public/"
"""Its SDKs send the key as the Basic password."""


class AuthMiddleware:
    """Checks the API key before any body is read, and turns every exception into a response."""

    def __init__(self, app: ASGIApp, ctx: Context) -> None:
        self._app, self._ctx = app, ctx

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        is_rest = scope["path"].startswith("/api/v1/")
        started = replaced = False

        async def forward(message: Message) -> None:
            nonlocal started, replaced
            if is_rest and not started and is_plain_refusal(message):
                replaced = True
                await response_for(too_many_bytes(scope))(scope, receive, send)
            started = True
            if not replaced:
                await send(message)

        try:
            await self._authenticate(scope)
            await self._app(scope, limit_body(scope, receive) if is_rest else receive, forward)
        except Exception as error:
            response = response_for(error)
            if not started:
                await response(scope, receive, send)

    async def _authenticate(self, scope: Scope) -> None:
        path = scope["path"]
        if path not in _OPEN_PATHS and not path.startswith(_SELF_AUTHENTICATING):
            authorization = Headers(scope=scope).get("authorization", "")
            caller = await authenticate(self._ctx, authorization, allow_basic=path.startswith(_LANGFUSE))
            scope.setdefault("state", {})["caller"] = caller
        if "\0" in path or b"%00" in scope["query_string"]:
            raise invalid([Invalid("url", "It holds a NUL character, which no name does.")])


class RequestMetrics:
    """Counts and times requests by their route's template, since a path may hold a session key."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start = time.monotonic()

        async def forward(message: Message) -> None:
            if message["type"] == "http.response.start":
                method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
                route = getattr(scope.get("route"), "path", "unmatched")
                self._metrics.request_answered(
                    method, route, int(message["status"]), time.monotonic() - start
                )
            await send(message)

        await self._app(scope, receive, forward)
