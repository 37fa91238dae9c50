"""Checks, creates, lists and revokes a project's API keys."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Annotated

from pydantic import AfterValidator, Field

from engine.access import Caller, Scope
from engine.text import Text, digest
from engine.times import parse_duration
from engine.validation import Invalid, Strict
from services.context import Context
from services.paging import Page, Paging
from services.problems import Problem, not_found
from store.database import now
from store.tenancy import keys
from store.tenancy.keys import Key

_LONGEST = timedelta(days=3650)


def _checked_lifetime(text: str) -> str:
    if not timedelta(0) < parse_duration(text) <= _LONGEST:
        raise ValueError(f"It must be more than no time, and at most {_LONGEST.days}d.")
    return text


class NewKey(Strict):
    name: Annotated[Text, Field(min_length=1, max_length=100)]
    scopes: list[Scope] = Field(min_length=1)
    expires_in: Annotated[str, AfterValidator(_checked_lifetime)] | None = None
    """Such as `90d`. Without it, the key lasts as long as the key that makes it, or else for good."""


@dataclass(frozen=True)
class CreatedKey:
    key: str
    key_id: str
    name: str
    scopes: tuple[Scope, ...]
    expires_at: datetime | None


async def authenticate(ctx: Context, secret: str) -> Caller:
    async with ctx.db.read() as conn:
        if caller := await keys.authenticate(conn, secret.strip()):
            ctx.key_use.note(caller.key_id)
            return caller
        expiry = await keys.expiry_by_secret(conn, secret.strip())
    fault = f"expired at {expiry:%Y-%m-%d %H:%M} UTC" if expiry else "is unknown or revoked"
    detail = f"This API key {fault}. Make one with `jurat keys create`."
    raise Problem(401, "unauthenticated", detail, {"WWW-Authenticate": "Bearer"})


async def create(ctx: Context, caller: Caller, request: NewKey, once: str | None = None) -> CreatedKey:
    """`once` names the attempt. It gives the key its id, so that a repeat is refused and makes no other."""
    if lacking := sorted(set(request.scopes) - caller.scopes):
        detail = f"A key grants only scopes that it holds, and this one lacks {', '.join(lacking)}."
        raise Problem(403, "missing_scope", detail, scope=lacking[0])
    expires_at = now() + parse_duration(request.expires_in) if request.expires_in else caller.expires_at
    if expires_at and caller.expires_at and expires_at > caller.expires_at:
        own = f"{caller.expires_at:%Y-%m-%d %H:%M} UTC"
        raise Invalid("expires_in", f"A key cannot outlast the key that makes it, which expires at {own}.")
    secret = keys.new_secret()
    async with ctx.db.write() as conn:
        key = await keys.add(
            conn,
            caller.project_id,
            request.name,
            request.scopes,
            secret,
            caller.actor,
            caller.person,
            expires_at,
            digest(f"{caller.project_id} {caller.key_id} {once}")[:12] if once else None,
        )
        if once and not await keys.authenticate(conn, secret):
            detail = (
                f"This form has already made the key {key.key_id}, so no other was made. Its secret cannot "
                "be shown again. If you did not copy it, revoke that key and make another."
            )
            raise Problem(409, "key_exists", detail)
    return CreatedKey(secret, key.key_id, key.name, key.scopes, key.expires_at)


async def page(ctx: Context, caller: Caller, paging: Paging) -> Page[Key]:
    async with ctx.db.read() as conn:
        rows = await keys.of_project(conn, caller.project_id, paging.after(str), paging.fetch)
    return paging.page(rows, lambda key: key.key_id)


async def working(ctx: Context, caller: Caller) -> list[Key]:
    async with ctx.db.read() as conn:
        return await keys.working(conn, caller.project_id)


async def revoke(ctx: Context, caller: Caller, key_id: str) -> Key:
    async with ctx.db.write() as conn:
        key = await keys.revoke(conn, caller.project_id, key_id, caller.actor)
    if key is None:
        raise not_found("key", key_id, "`jurat keys list` shows their ids.")
    return key
