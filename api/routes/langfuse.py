"""The routes that Langfuse's SDKs call to post scores and check their key. `otlp.py` takes their traces."""

from typing import Annotated

from fastapi import APIRouter, Body
from fastapi.responses import JSONResponse
from pydantic import JsonValue

from api.auth import AnyCaller, FeedbackSender
from api.dependencies import AppContext
from engine.validation import Invalid
from services.scores import langfuse

router = APIRouter(prefix="/api/public", include_in_schema=False, max_body_size=4 << 20)

_Object = dict[str, JsonValue]


@router.post("/scores")
async def create_scores(
    ctx: AppContext, caller: FeedbackSender, body: Annotated[list[JsonValue] | _Object, Body()]
) -> JSONResponse:
    results = await langfuse.post_all(ctx, caller, body if isinstance(body, list) else [body])
    refused = [each for each in results if isinstance(each, Invalid)]
    if isinstance(body, dict):
        if refused:
            raise refused[0]
        return JSONResponse({"id": results[0]})
    if not refused:
        return JSONResponse({"message": "Accepted"}, 202)
    errors = [{"message": str(each)} for each in refused]
    return JSONResponse(
        {"accepted": len(results) - len(refused), "rejected": len(refused), "errors": errors}, 207
    )


@router.post("/ingestion")
async def ingest_events(
    ctx: AppContext, caller: FeedbackSender, batch: Annotated[list[_Object], Body(embed=True)]
) -> JSONResponse:
    """Earlier SDKs wrap each score in an event."""
    bodies = [event.get("body") if event.get("type") == "score-create" else None for event in batch]
    successes, errors = [], []
    for event, result in zip(batch, await langfuse.post_all(ctx, caller, bodies), strict=True):
        event_id = ascii(event.get("id")).strip("'")
        if isinstance(result, Invalid):
            errors.append({"id": event_id, "status": 400, "message": str(result)})
        else:
            successes.append({"id": event_id, "status": 201})
    return JSONResponse({"successes": successes, "errors": errors}, 207)


@router.get("/projects")
async def get_project(caller: AnyCaller) -> _Object:
    project = caller.project
    organisation: _Object = {"id": project.organisation_id, "name": project.organisation_id}
    return {
        "data": [
            {"id": project.project_id, "name": project.name, "organization": organisation, "metadata": {}}
        ]
    }
