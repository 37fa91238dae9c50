"""The route behind a feedback link. The link is its only credential, so any site's page may call it."""

from fastapi import APIRouter, Request, Response
from pydantic import ValidationError

from api.dependencies import AppContext
from api.problems import response_for
from engine.validation import AllInvalid, Invalid, field_errors
from services.scores import links

router = APIRouter(include_in_schema=False, max_body_size=64 << 10)

_ANY_SITE = {"Access-Control-Allow-Origin": "*"}


@router.options(f"{links.PATH}{{token}}")
async def allow_feedback() -> Response:
    allowed = {"Access-Control-Allow-Methods": "POST", "Access-Control-Allow-Headers": "Content-Type"}
    return Response(status_code=204, headers=_ANY_SITE | allowed)


@router.post(f"{links.PATH}{{token}}")
async def post_feedback(ctx: AppContext, request: Request, token: str) -> Response:
    """Reads the body as JSON whatever its type, since `navigator.sendBeacon` sends a string as plain text."""
    response = Response(status_code=204)
    try:
        link, caller = await links.verify(ctx, token)
        await links.post(ctx, link, caller, links.Feedback.model_validate_json(await request.body()))
    except ValidationError as error:
        errors = [Invalid(each.field or "body", each.reason) for each in field_errors(error.errors())]
        response = response_for(AllInvalid(errors))
    except Exception as error:
        response = response_for(error)
    response.headers.update(_ANY_SITE)
    return response
