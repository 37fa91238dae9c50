"""The pages that sign in, with an API key or through the identity provider, and sign out."""

import secrets
from datetime import timedelta
from urllib.parse import quote, unquote

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from api.console import cookies, unsent
from api.console.forms import Field, catch_problem
from api.console.rendering import redirect, render
from api.console.routing import OpenRoute, pages
from api.dependencies import AppContext
from clients.identity_provider import Attempt
from engine.access import Caller
from services.context import Context
from services.problems import Problem
from services.tenancy import people, sign_ins
from services.tenancy.sign_ins import SignedOut

open_router = APIRouter(prefix="/console", route_class=OpenRoute)
router = pages()

_CALLBACK = "/console/sign-in/callback"
_ATTEMPT_LIFETIME = timedelta(minutes=10)
_MAX_KEPT_CHARS = 2000
"""A browser drops a cookie of over 4 kB."""


@open_router.get("/sign-in")
async def sign_in_form(request: Request, ctx: AppContext, next: str = "") -> Response:
    found = await sign_ins.find(ctx, request.cookies.get(cookies.SIGNED_IN))
    return await _form(request, ctx, next, ended=found.why if isinstance(found, SignedOut) else None)


@open_router.post("/sign-in")
async def sign_in(request: Request, ctx: AppContext, key: Field = "", next: Field = "") -> Response:
    with catch_problem() as caught:
        await cookies.require_csrf_token(request, cookies.VISITOR)
        return _signed_in(request, await sign_ins.begin(ctx, key), next)
    return await _form(request, ctx, next, caught.problem)


@open_router.post("/unsent")
async def offer_unsent_form(
    request: Request, ctx: AppContext, to: str = "", next: str = "", sign_in_key: Field = ""
) -> Response:
    """Asks for a sign-in if there is none, and then offers to send the form again."""
    form = await unsent.read(request, to, next)
    who = await sign_ins.find(ctx, request.cookies.get(cookies.SIGNED_IN))
    if not isinstance(who, SignedOut):
        sender = who if isinstance(who, Caller) else who[0].caller()
        return await render(request, "unsent", unsent=form, sender=sender.actor)
    with catch_problem() as caught:
        if sign_in_key:
            await cookies.require_csrf_token(request, cookies.VISITOR)
            response = RedirectResponse(form.address, 307)
            cookies.set_cookie(request, response, cookies.SIGNED_IN, await sign_ins.begin(ctx, sign_in_key))
            return response
    return await _form(request, ctx, form.page, caught.problem, who.why, form)


@open_router.get("/sign-in/start")
async def go_to_provider(request: Request, ctx: AppContext, next: str = "", again: bool = False) -> Response:
    """A link leads here, since the content security policy would stop a form's redirect to the provider."""
    attempt, kept = _attempt(request, ctx, secrets.token_hex(32)), quote(next, safe="")
    with catch_problem() as caught:
        response = RedirectResponse(await people.start(ctx, attempt, again), 303)
        value = f"{attempt.secret}.{kept if len(kept) <= _MAX_KEPT_CHARS else ''}"
        cookies.set_cookie(request, response, _cookie_of(attempt.state), value, _ATTEMPT_LIFETIME, _CALLBACK)
        return response
    return await _form(request, ctx, next, caught.problem)


@open_router.get("/sign-in/callback")
async def return_from_provider(
    request: Request, ctx: AppContext, state: str = "", code: str = "", error: str = ""
) -> Response:
    secret, _, kept = request.cookies.get(_cookie_of(state), "").partition(".")
    attempt, next = _attempt(request, ctx, secret), unquote(kept)
    is_own = secret and secrets.compare_digest(state.encode(), attempt.state.encode())
    # Some providers leave the state out of a refusal, which signs nobody in.
    if not is_own and (state or not error):
        detail = "This sign-in began in another browser, took too long or is already over. Sign in again."
        return await _form(request, ctx, "", Problem(400, "state_refused", detail))
    with catch_problem() as caught:
        response = _signed_in(request, await people.finish(ctx, attempt, code, error), next)
    if caught.problem:
        response = await _form(request, ctx, next, caught.problem)
    cookies.set_cookie(request, response, _cookie_of(state), None, path=_CALLBACK)
    return response


@router.post("/sign-out")
async def sign_out(request: Request, ctx: AppContext) -> Response:
    await sign_ins.end(ctx, request.cookies[cookies.SIGNED_IN])
    response = redirect("/sign-in")
    cookies.set_cookie(request, response, cookies.SIGNED_IN, None)
    return response


def _attempt(request: Request, ctx: Context, secret: str) -> Attempt:
    return Attempt(secret, (ctx.options.public_url or str(request.base_url)).rstrip("/") + _CALLBACK)


def _cookie_of(state: str) -> str:
    """Each attempt has its own cookie, so that two tabs can sign in at once."""
    return f"{cookies.ATTEMPT}_{state[:12]}"


def _signed_in(request: Request, token: str, next: str) -> Response:
    response = RedirectResponse(next if unsent.CONSOLE_PAGE.fullmatch(next) else "/console", 303)
    cookies.set_cookie(request, response, cookies.SIGNED_IN, token)
    return response


async def _form(
    request: Request,
    ctx: Context,
    next: str,
    problem: Problem | None = None,
    ended: str | None = None,
    kept: unsent.UnsentForm | None = None,
) -> Response:
    visitor = request.cookies.get(cookies.VISITOR) or secrets.token_urlsafe(32)
    # The attempt's cookie must be set on the host to which the provider sends the browser back.
    start = ctx.sign_in and f"{(ctx.options.public_url or '').rstrip('/')}/console/sign-in/start"
    values = {"next": next, "ended": ended, "start": start, "csrf": cookies.csrf_token(visitor)}
    response = await render(request, "sign_in", problem, unsent=kept, **values)
    cookies.set_cookie(request, response, cookies.VISITOR, visitor)
    return response
