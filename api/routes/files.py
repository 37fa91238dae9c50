"""Routes that parse the caller's own file and give it back as JSON. They store nothing."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request
from pydantic import JsonValue

from api.auth import require_either
from api.dependencies import FILE_BODY
from engine.access import Caller, Scope
from engine.files.records import MAX_FILE_BYTES, Format
from services.experiments import files
from services.experiments.files import DocumentFormat, ParsedDataset

router = APIRouter(prefix="/api/v1/files", tags=["experiments"], max_body_size=MAX_FILE_BYTES)

_EvaluatingOrConfigurer = Annotated[Caller, Depends(require_either(Scope.EVALUATE, Scope.CONFIGURE))]


@router.post("/dataset", openapi_extra=FILE_BODY)
async def parse_dataset(
    caller: _EvaluatingOrConfigurer,
    request: Request,
    format: Format = Format.JSONL,
    map: Annotated[list[str] | None, Query(max_length=200)] = None,
) -> ParsedDataset:
    """Returns the items that an import would read from the file in the body, and stores nothing."""
    return await files.dataset(await request.body(), format, map or ())


@router.post("/document", openapi_extra=FILE_BODY)
async def parse_document(
    caller: _EvaluatingOrConfigurer, request: Request, format: DocumentFormat = "yaml"
) -> dict[str, JsonValue]:
    """Returns the evaluator or gate in the body as JSON, as the `jurat` command reads it."""
    return await files.document(await request.body(), format)
