"""`ETag` and `If-Match`, with which a program saves only what nobody has changed since it read it."""

from typing import Annotated

from fastapi import Depends, Header, Response

from services.revisions import revision_of

_IF_MATCH = "The `ETag` that you read. If it is no longer current, nothing is saved and the answer is 412."


async def _seen_revision(if_match: Annotated[str | None, Header(description=_IF_MATCH)] = None) -> str | None:
    # A proxy that compresses the answer marks its ETag as weak.
    return None if if_match in (None, "*") else str(if_match).removeprefix("W/").strip('"')


SeenRevision = Annotated[str | None, Depends(_seen_revision)]


def set_etag(response: Response, state: object) -> None:
    response.headers["ETag"] = f'"{revision_of(state)}"'
