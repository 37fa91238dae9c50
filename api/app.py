"""Builds the HTTP application from the middleware and every `router` in `api/routes/`."""

import importlib
import pkgutil

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from api import problems, routes
from api.body_limits import MAX_BODY_BYTES
from api.middleware import AuthMiddleware, RequestMetrics
from engine.validation import Invalid
from services.context import Context
from services.problems import Problem
from store.database import StoreUnavailable

_PROBLEM = {
    "description": "A problem document",
    "content": {problems.MEDIA_TYPE: {"schema": problems.ProblemDocument.model_json_schema()}},
}


def create_app(context: Context) -> FastAPI:
    app = FastAPI(
        title="Jurat",
        openapi_url="/api/v1/openapi.json",
        # The documentation pages load scripts from another host.
        docs_url=None,
        redoc_url=None,
        responses={"4XX": _PROBLEM, "5XX": _PROBLEM},
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.context = context
    app.add_middleware(AuthMiddleware, ctx=context)
    app.add_middleware(RequestMetrics, metrics=context.metrics)
    for error in (Problem, Invalid, RequestValidationError, HTTPException, StoreUnavailable):
        app.add_exception_handler(error, problems.handle)
    for module in pkgutil.iter_modules(routes.__path__, f"{routes.__name__}."):
        router = importlib.import_module(module.name).router
        app.include_router(router, max_body_size=router.max_body_size or MAX_BODY_BYTES)
    return app
