"""A *feedback link* is a signed URL with which a browser can post one score about one run, and no more.

It is signed with the stored digest of the key that made it, so revoking that key ends all of its links.
"""

import base64
import hmac
from dataclasses import dataclass

from pydantic import TypeAdapter


@dataclass(frozen=True)
class Link:
    key_id: str
    run_id: str
    name: str
    values: tuple[bool | float | str, ...]
    score_id: str
    """Every post through the link has this id, so a second click replaces the first."""
    expires_at: int
    """In seconds since 1970."""


_LINK = TypeAdapter(Link)


def sign(link: Link, secret: str) -> str:
    payload = _encode(_LINK.dump_json(link))
    return f"{payload}.{_signature(payload, secret)}"


def read_unverified(token: str) -> Link | None:
    """Reads a token, to learn whose secret must verify it. Trust nothing in it before `is_signed`."""
    try:
        return _LINK.validate_json(base64.urlsafe_b64decode(f"{token.partition('.')[0]}=="))
    except ValueError:
        return None


def is_signed(token: str, secret: str) -> bool:
    payload, _, signature = token.partition(".")
    return hmac.compare_digest(signature.encode(), _signature(payload, secret).encode())


def _signature(payload: str, secret: str) -> str:
    return _encode(hmac.digest(secret.encode(), f"feedback link {payload}".encode(), "sha256"))


def _encode(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")
