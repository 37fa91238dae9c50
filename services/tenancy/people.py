"""Signs a person in through the identity provider, and checks the provider for `jurat doctor`."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import structlog

from clients import identity_provider
from clients.identity_provider import Attempt, ProviderUnavailable, SignInConfig, SignInRefused
from engine.checks import Check, failed, ok, warning
from engine.people import NotIdentified, identify
from services.context import Context
from services.problems import Problem
from services.tenancy import sign_ins
from store.database import Database
from store.tenancy import projects

log = structlog.get_logger(__name__)

_CHECK = "sign-in"


async def start(ctx: Context, attempt: Attempt, ask_again: bool) -> str:
    """Returns the address of the provider's own sign-in page."""
    with _as_problems():
        return await identity_provider.authorization_url(_config(ctx), attempt, ask_again)


async def finish(ctx: Context, attempt: Attempt, code: str, error: str) -> str:
    """Takes the code or the error that the provider sent back, and returns the token of a new sign-in."""
    config = _config(ctx)
    with _as_problems():
        if error or not code:
            raise identity_provider.refusal(error)
        claims = await identity_provider.redeem(config, attempt, code)
        person = identify(claims, config.groups_claim, config.assume_verified)
    return await sign_ins.begin_for(ctx, person, timedelta(minutes=config.lifetime_minutes))


async def check_provider(config: SignInConfig | None) -> list[Check]:
    if config is None:
        return []
    try:
        await identity_provider.check(config)
    except ProviderUnavailable as error:
        return [failed(_CHECK, str(error), "Start it, or correct `sign_in.issuer`. API keys work meanwhile.")]
    return [ok(_CHECK, f"The identity provider at {config.issuer} answers, and publishes its signing keys.")]


async def check_roles(db: Database, config: SignInConfig | None) -> list[Check]:
    if config is None:
        return []
    async with db.read() as conn:
        known = {project.name for project in await projects.named(conn, list(config.projects))}
    if unknown := sorted(config.projects.keys() - known):
        detail = f"Roles are given in projects that do not exist: {', '.join(unknown)}."
        return [warning("roles", detail, "Correct `sign_in.projects`, or run `jurat projects create`.")]
    if not known:
        return [warning("roles", "Nobody has a role.", "Give some under `sign_in.projects`.")]
    return [ok("roles", "Every project in which roles are given exists.")]


def _config(ctx: Context) -> SignInConfig:
    if ctx.sign_in is None:
        raise Problem(404, "not_found", "This server has no identity provider. Sign in with an API key.")
    return ctx.sign_in


@contextmanager
def _as_problems() -> Iterator[None]:
    try:
        yield
    except ProviderUnavailable as error:
        log.warning("identity provider unavailable", cause=str(error))
        detail = f"{error} Try again shortly, or sign in with an API key. `jurat doctor` checks the provider."
        raise Problem(503, "provider_unavailable", detail) from None
    except SignInRefused as error:
        log.warning("sign-in refused", cause=str(error))
        raise Problem(401, "sign_in_refused", str(error)) from None
    except NotIdentified as error:
        raise Problem(403, "not_identified", str(error)) from None
