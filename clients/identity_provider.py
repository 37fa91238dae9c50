"""The settings for sign-in, and the calls to an OpenID Connect provider, which Authlib makes and checks.

Nothing is kept between calls, so any API process can finish a sign-in, and a new signing key works at once.
"""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import httpx2
from pydantic import ConfigDict, Field, SecretStr, field_validator

from clients.urls import Url
from engine.access import Name
from engine.people import Holders, Role
from engine.text import digest
from engine.validation import Strict

_TIMEOUT_SECONDS = 10
_CLOCK_SKEW_SECONDS = 60
_CLAIM_FAULTS = {
    "nonce": "It belongs to another attempt to sign in (nonce).",
    "aud": "It was made for another application (audience).",
    "azp": "It was made for another application (audience).",
    "iss": "It comes from another issuer.",
}
_TOKEN_FAULTS = {
    "expired_token": "It has expired. If that happens again, an operator must check both servers' clocks.",
    "bad_signature": "Its signature is not the provider's.",
    "invalid_key_id": "Its signature is not the provider's.",
}
_ERROR_REMEDIES = {
    "access_denied": "You declined, or it does not let you use Jurat.",
    "invalid_client": "An operator must correct `client_id` or `client_secret`.",
    "unauthorized_client": "An operator must correct `client_id` or `client_secret`.",
    "invalid_scope": "An operator must correct `scopes`.",
    "invalid_grant": "This attempt is too old, or was already used. Sign in again.",
}


class SignInConfig(Strict):
    model_config = ConfigDict(hide_input_in_errors=True)

    issuer: Url
    client_id: str = Field(min_length=1)
    client_secret: SecretStr | None = None
    scopes: tuple[str, ...] = ("openid", "email", "profile")
    groups_claim: str = "groups"
    assume_verified: bool = False
    """Takes an address as verified if the provider does not say whether it is."""
    lifetime_minutes: float = Field(480, gt=0, le=14 * 24 * 60)
    """How long a sign-in lasts, and so how long access outlasts a removal at the provider."""
    projects: dict[Name, dict[Role, Holders]] = Field(default_factory=dict)

    @field_validator("issuer")
    @classmethod
    def _is_secure(cls, issuer: str) -> str:
        parts = urlsplit(issuer)
        if parts.scheme != "https" and parts.hostname not in ("localhost", "127.0.0.1", "::1"):
            raise ValueError("It must start with https://, unless the provider runs on this machine.")
        if parts.username or parts.query or "/.well-known/" in parts.path:
            raise ValueError("Give the issuer alone, with no password, query or /.well-known/ path.")
        return issuer

    @field_validator("scopes")
    @classmethod
    def _asks_for_an_id_token(cls, scopes: tuple[str, ...]) -> tuple[str, ...]:
        if "openid" not in scopes:
            raise ValueError("It must include openid.")
        return scopes

    @property
    def uses_groups(self) -> bool:
        return any(holders.groups for roles in self.projects.values() for holders in roles.values())


@dataclass(frozen=True)
class Attempt:
    """One try at signing in. Its three values derive from a secret that the browser keeps in a cookie."""

    secret: str
    redirect_uri: str

    @property
    def state(self) -> str:
        return digest(f"state {self.secret}")

    @property
    def nonce(self) -> str:
        return digest(f"nonce {self.secret}")

    @property
    def verifier(self) -> str:
        return digest(f"verifier {self.secret}")


class ProviderUnavailable(Exception):
    """The provider is down, or is not what the settings say. The message holds no secret."""


class SignInRefused(Exception):
    """The provider refused, or its token failed a check. The message holds no secret."""


def refusal(error: str) -> SignInRefused:
    """Words an OAuth error code. Only a known one is shown, since anyone can put one in a link."""
    if remedy := _ERROR_REMEDIES.get(error):
        return SignInRefused(f"The identity provider refused the sign-in ({error}). {remedy}")
    return SignInRefused("The identity provider refused the sign-in. Its log says why.")


async def authorization_url(config: SignInConfig, attempt: Attempt, ask_again: bool = False) -> str:
    """Where to send the browser. With `ask_again`, the provider asks even someone whom it remembers."""
    async with _connect(config) as client:
        made = await client.create_authorization_url(
            attempt.redirect_uri,
            state=attempt.state,
            nonce=attempt.nonce,
            code_verifier=attempt.verifier,
            **({"prompt": "login"} if ask_again else {}),
        )
    return str(made["url"])


async def redeem(config: SignInConfig, attempt: Attempt, code: str) -> dict[str, object]:
    """Exchanges the code for an ID token, checks that, and returns its claims. No token is kept."""
    async with _connect(config) as client:
        token = await client.fetch_access_token(
            attempt.redirect_uri, code=code, code_verifier=attempt.verifier
        )
        claims = await client.parse_id_token(token, attempt.nonce, leeway=_CLOCK_SKEW_SECONDS)
        if claims is None:
            raise SignInRefused("The identity provider sent no ID token.")
        wanted = {"email", "email_verified", *([config.groups_claim] if config.uses_groups else [])}
        if wanted <= claims.keys() or "userinfo_endpoint" not in client.server_metadata:
            return dict(claims)
        more = dict(await client.userinfo(token={**token, "userinfo": claims}))
    if claims.get("email", more.get("email")) != more.get("email"):
        more.pop("email_verified", None)  # It speaks of another address.
    return {**more, **claims}


async def check(config: SignInConfig) -> None:
    """Reads the provider's description and signing keys. Raises ProviderUnavailable."""
    async with _connect(config) as client:
        if not (await client.fetch_jwk_set())["keys"]:
            raise ProviderUnavailable("The identity provider publishes no signing key.")


@asynccontextmanager
async def _connect(config: SignInConfig) -> AsyncIterator[Any]:
    from authlib.integrations.starlette_client import OAuth

    secret = config.client_secret and config.client_secret.get_secret_value()
    options = {"scope": " ".join(config.scopes), "code_challenge_method": "S256", "timeout": _TIMEOUT_SECONDS}
    client = OAuth().register(
        "provider",
        client_id=config.client_id,
        client_secret=secret,
        issuer=config.issuer,
        server_metadata_url=f"{config.issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs=options,
    )
    async with _translate_errors(config.issuer), asyncio.timeout(_TIMEOUT_SECONDS):
        methods = (await client.load_server_metadata()).get("token_endpoint_auth_methods_supported") or ()
        if secret and "client_secret_post" in methods and "client_secret_basic" not in methods:
            client.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"
        yield client


@asynccontextmanager
async def _translate_errors(issuer: str) -> AsyncIterator[None]:
    from authlib.common.errors import AuthlibBaseError
    from authlib.integrations.base_client import errors
    from joserfc.errors import JoseError

    provider = f"The identity provider at {issuer}"
    try:
        yield
    except errors.MismatchingIssuerError:
        detail = "gives itself another name. `issuer` must match it exactly, even in a final slash."
        raise ProviderUnavailable(f"{provider} {detail}") from None
    except errors.InvalidIDTokenError as error:
        named = re.search(r"'(\w+)'", error.description or "")
        fault = _TOKEN_FAULTS.get(error.error or "") or _CLAIM_FAULTS.get(named[1] if named else "")
        detail = fault or f"It failed a check ({error.error})."
        raise SignInRefused(f"Jurat refused the identity provider's token. {detail}") from None
    except AuthlibBaseError as error:
        raise refusal(error.error or "") from None
    except httpx2.HTTPStatusError as error:
        raise ProviderUnavailable(f"{provider} answered with status {error.response.status_code}.") from None
    except (httpx2.HTTPError, TimeoutError) as error:
        cause = "untrusted certificate" if "CERTIFICATE_VERIFY" in str(error) else type(error).__name__
        raise ProviderUnavailable(f"{provider} cannot be reached ({cause}).") from None
    # Authlib raises these on a reply that is not JSON, or lacks a field.
    except (JoseError, ValueError, LookupError, TypeError, AttributeError, RuntimeError, httpx2.InvalidURL):
        raise ProviderUnavailable(f"{provider} gave an answer that is not OpenID Connect.") from None
