"""Exchanges an API key, or a person whom the provider vouches for, for a token that a cookie keeps."""

import secrets
from dataclasses import dataclass
from datetime import timedelta

from engine.access import Caller, Scope
from engine.audit import Action, Change
from engine.people import Membership, Person, roles_of
from services.context import Context
from services.problems import Problem
from services.tenancy import keys as key_checks
from store.database import Connection, now
from store.tenancy import audit, keys, owners, projects, sign_ins
from store.tenancy.sign_ins import SignIn

LIFETIME = timedelta(days=14)

_OPENS_NO_PAGE = {Scope.INGEST, Scope.CONTENT_READ}


@dataclass(frozen=True)
class SignedOut:
    why: str | None = None
    """None if there is nothing to explain, as when the token is unknown."""


Memberships = tuple[Membership, ...]
"""A person's projects, by name."""


async def begin(ctx: Context, key: str) -> str:
    caller = await key_checks.authenticate(ctx, key)
    if caller.scopes <= _OPENS_NO_PAGE:
        detail = (
            "No page is open to this key's scopes. Use one that has `read`, or `approve` to decide calls."
        )
        raise Problem(403, "missing_scope", detail)
    return await _add(ctx, SignIn(now() + LIFETIME, key_id=caller.key_id), caller)


async def begin_for(ctx: Context, person: Person, lifetime: timedelta) -> str:
    async with ctx.db.read() as conn:
        memberships = await _memberships(ctx, conn, person)
    if not memberships:
        raise Problem(403, "no_role", _no_role(person))
    return await _add(ctx, SignIn(now() + lifetime, person=person), memberships)


async def find(ctx: Context, token: str | None) -> Caller | Memberships | SignedOut:
    """Returns the key or the person that is signed in. Roles are worked out anew for each request."""
    if not token:
        return SignedOut()
    async with ctx.db.read() as conn:
        found = await sign_ins.find(conn, token)
        if found is None:
            return SignedOut()
        if found.expires_at <= now():
            return SignedOut("Your sign-in has expired. Sign in again.")
        if found.person:
            return await _memberships(ctx, conn, found.person) or SignedOut(_no_role(found.person))
        assert found.key_id
        if caller := await keys.caller_of(conn, found.key_id):
            ctx.key_use.note(caller.key_id)
            return caller
        expiry = await keys.expiry_of(conn, found.key_id)
    ended = f"expired at {expiry:%Y-%m-%d %H:%M} UTC" if expiry else "was revoked"
    return SignedOut(f"You are signed out, because the key that you signed in with {ended}.")


async def end(ctx: Context, token: str) -> None:
    who = await find(ctx, token)
    async with ctx.db.write() as conn:
        if await sign_ins.delete(conn, token) and not isinstance(who, SignedOut):
            await _record(conn, Action.PERSON_SIGNED_OUT, who)


async def project_holding(ctx: Context, memberships: Memberships, kind: str, wanted: str) -> str | None:
    """The name of the person's project that has this approval or evaluation."""
    names = {each.project.project_id: each.project.name for each in memberships}
    async with ctx.db.read() as conn:
        return names.get(await owners.project_of(conn, kind, wanted, list(names)) or "")


async def _add(ctx: Context, sign_in: SignIn, who: Caller | Memberships) -> str:
    token = secrets.token_urlsafe(32)
    async with ctx.db.write() as conn:
        await sign_ins.add(conn, token, sign_in)
        await _record(conn, Action.PERSON_SIGNED_IN, who)
    return token


async def _record(conn: Connection, action: Action, who: Caller | Memberships) -> None:
    """A person's sign-in opens all their projects, so each project's log gets an entry."""
    if isinstance(who, Caller):
        await audit.record(conn, who.project_id, who.actor, Change(action, who.key_id))
        return
    for each in who:
        change = Change(action, each.person.person_id, after={"roles": [str(role) for role in each.roles]})
        await audit.record(conn, each.project.project_id, each.person.actor, change)


async def _memberships(ctx: Context, conn: Connection, person: Person) -> Memberships:
    if ctx.sign_in is None or ctx.sign_in.issuer != person.issuer:
        return ()
    held = {name: roles for name, each in ctx.sign_in.projects.items() if (roles := roles_of(person, each))}
    return tuple(Membership(person, each, held[each.name]) for each in await projects.named(conn, list(held)))


def _no_role(person: Person) -> str:
    return (
        f"The identity provider knows you as {person.address}, but you have no role in any project here. "
        "Ask Jurat's operator to give one to your address, or to one of your groups."
    )
