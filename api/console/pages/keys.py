"""The forms that make and revoke keys, and the page of the people whose keys they are."""

from fastapi import Request, Response

from api.auth import Admin
from api.console.forms import Field, Fields, catch_problem, validate
from api.console.pages.settings import render_settings
from api.console.rendering import redirect, render
from api.console.routing import pages
from api.dependencies import AppContext
from engine.access import Caller, Scope
from engine.people import Role
from engine.validation import Invalid
from services.context import Context
from services.revisions import revision_of
from services.tenancy import keys, members
from services.tenancy.keys import NewKey
from store.tenancy.keys import Key

router = pages("/settings")


@router.post("/keys")
async def create_key(
    request: Request,
    ctx: AppContext,
    caller: Admin,
    scope: Fields,
    name: Field = "",
    expires_in: Field = "",
    attempt: Field = "",
) -> Response:
    """Creates a key and renders the page directly, since a redirect would have to carry the secret."""
    with catch_problem() as caught:
        if not name.strip():
            raise Invalid("name", "Say whose key it is, or what it is for.")
        if not scope:
            raise Invalid("scopes", "Tick at least one.")
        new = validate(NewKey, name=name.strip(), scopes=scope, expires_in=expires_in or None)
        created = await keys.create(ctx, caller, new, once=attempt)
        return await render_settings(request, ctx, caller, created=created)
    return await render_settings(request, ctx, caller, caught.problem, "key")


@router.post("/keys/{key_id}/revoke")
async def revoke_key(
    request: Request, ctx: AppContext, caller: Admin, key_id: str, confirmed: Field = ""
) -> Response:
    """An admin key is revoked only from a page that says what would follow."""
    working = await keys.working(ctx, caller)
    doomed = [key for key in working if key.key_id == key_id and Scope.ADMIN in key.scopes]
    if question := await _ask_first(request, ctx, caller, working, doomed, confirmed, "/settings"):
        return question
    await keys.revoke(ctx, caller, key_id)
    return redirect("/settings", done="revoked")


@router.get("/people")
async def list_people(request: Request, ctx: AppContext, caller: Admin) -> Response:
    return await render(request, "people", people=await members.of_project(ctx, caller))


@router.post("/people/{person_id}/revoke")
async def revoke_keys_of(
    request: Request, ctx: AppContext, caller: Admin, person_id: str, confirmed: Field = ""
) -> Response:
    working = await keys.working(ctx, caller)
    doomed = [key for key in working if key.person and key.person.actor_id == person_id]
    if question := await _ask_first(request, ctx, caller, working, doomed, confirmed, "/settings/people"):
        return question
    for key in doomed:
        await keys.revoke(ctx, caller, key.key_id)
    return redirect("/settings/people", done="revoked" if doomed else None)


async def _ask_first(
    request: Request,
    ctx: Context,
    caller: Caller,
    working: list[Key],
    doomed: list[Key],
    confirmed: str,
    back: str,
) -> Response | None:
    """Returns the page that asks, unless these very keys and warnings have been confirmed."""
    admins = [key for key in working if Scope.ADMIN in key.scopes]
    last_admin = bool(admins) and all(key in doomed for key in admins)
    revision = revision_of([last_admin, [key.key_id for key in doomed]])
    if not doomed or confirmed == revision:
        return None
    return await render(
        request,
        "revoke",
        doomed=doomed,
        last_admin=last_admin,
        own=any(key.key_id == caller.key_id for key in doomed),
        has_admin_role=Role.ADMIN in members.roles_in(ctx, caller),
        revision=revision,
        action=request.url.path,
        back=back,
    )
