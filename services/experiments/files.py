"""Parsing a file for a client that lacks the server's readers. Nothing is stored, or read from the store."""

import asyncio
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, JsonValue

from engine.datasets.files import read_items
from engine.datasets.items import Item, digests_of
from engine.files.documents import MAX_DOCUMENT_BYTES, parse_document
from engine.files.problems import FileError
from engine.files.records import Format
from engine.text import require_storable
from services.problems import Problem

DocumentFormat = Literal["yaml", "json"]


class ParsedDataset(BaseModel):
    items: list[Item]
    digest: str
    conversation_digest: str | None
    ignored: list[str]
    """The file's further columns that had a value too large or too deeply nested to keep."""
    suggested_map: list[str]
    """The `map` that would read the file as the tool that wrote it meant."""
    warnings: list[str]


async def dataset(data: bytes, file_format: Format, column_map: Sequence[str]) -> ParsedDataset:
    try:
        file = await asyncio.to_thread(read_items, data, file_format, column_map)
    except FileError as error:
        raise Problem(400, "unreadable_file", str(error)) from None
    digests = await asyncio.to_thread(digests_of, file.rows)
    return ParsedDataset(
        items=file.rows,
        digest=digests.items,
        conversation_digest=digests.conversations,
        ignored=list(file.ignored),
        suggested_map=list(file.suggested_map),
        warnings=list(file.warnings),
    )


async def document(data: bytes, file_format: DocumentFormat) -> dict[str, JsonValue]:
    if len(data) > MAX_DOCUMENT_BYTES:
        raise Problem(400, "unreadable_file", f"It is over the limit of {MAX_DOCUMENT_BYTES:,} bytes.")
    try:
        parsed = await asyncio.to_thread(parse_document, data, file_format == "json")
        require_storable(parsed, "it")
    except ValueError as error:
        raise Problem(400, "unreadable_file", f"Cannot read it: {error}") from None
    return parsed
