"""Making feedback links, and taking the score that a browser posts through one."""

import json
import secrets
from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from engine.access import Caller, Scope
from engine.scores import links
from engine.scores.links import Link
from engine.scores.outside import ScoreName, ScoreValue, type_of
from engine.times import parse_duration
from engine.validation import Invalid, Strict
from services.context import Context
from services.problems import Problem
from services.scores import outside
from services.scores.outside import Comment, NewScore, RunId
from store.database import now
from store.tenancy import keys

PATH = "/feedback/"
_LONGEST = timedelta(days=7)


def _short_lived(text: str) -> str:
    if not timedelta(0) < parse_duration(text) <= _LONGEST:
        raise ValueError(f"A link lasts at most {_LONGEST.days}d, and more than no time.")
    return text


class NewLink(Strict):
    run_id: RunId
    name: ScoreName
    values: tuple[ScoreValue, ...] = Field((True, False), min_length=1, max_length=20)
    """The only values that the link takes."""
    expires_in: Annotated[str, AfterValidator(_short_lived)] = "1h"


class LinkView(BaseModel):
    url: str
    expires_at: datetime


class Feedback(Strict):
    value: ScoreValue
    comment: Comment | None = None


async def create(ctx: Context, caller: Caller, body: NewLink, base_url: str) -> LinkView:
    wanted = now() + parse_duration(body.expires_in)
    expires_at = round(min(wanted, caller.expires_at or wanted).timestamp())
    link = Link(
        caller.key_id, body.run_id, body.name, body.values, f"link-{secrets.token_hex(8)}", expires_at
    )
    async with ctx.db.read() as conn:
        token = links.sign(link, await keys.signing_secret(conn, caller.key_id) or "")
    url = f"{(ctx.options.public_url or base_url).rstrip('/')}{PATH}{token}"
    return LinkView(url=url, expires_at=datetime.fromtimestamp(expires_at, UTC))


async def verify(ctx: Context, token: str) -> tuple[Link, Caller]:
    """Returns a link that is still good, and the holder of the key that made it."""
    link, caller = links.read_unverified(token), None
    if link and link.key_id.isalnum():
        async with ctx.db.read() as conn:
            secret = await keys.signing_secret(conn, link.key_id)
            caller = (
                await keys.caller_of(conn, link.key_id) if secret and links.is_signed(token, secret) else None
            )
    if not (link and caller and Scope.FEEDBACK in caller.scopes):
        raise Problem(
            403,
            "invalid_link",
            "This link is not one of Jurat's, or the key that made it is revoked or expired.",
        )
    if link.expires_at < now().timestamp():
        raise Problem(
            410, "link_expired", "This link has expired. Make another with POST /api/v1/score-links."
        )
    ctx.key_use.note(caller.key_id)
    return link, caller


async def post(ctx: Context, link: Link, caller: Caller, body: Feedback) -> None:
    # In Python, True equals 1.
    if (type_of(body.value), body.value) not in [(type_of(each), each) for each in link.values]:
        raise Invalid("value", f"This link takes one of {json.dumps(link.values, ensure_ascii=False)}.")
    score = NewScore(
        run_id=link.run_id, name=link.name, value=body.value, comment=body.comment, id=link.score_id
    )
    score = await outside.masked(ctx, caller, score)
    async with ctx.db.write() as conn:
        await outside.store(conn, caller, score)
