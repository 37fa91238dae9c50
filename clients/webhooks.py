"""Webhook settings and delivery: to Slack, or as JSON signed as https://www.standardwebhooks.com says."""

import asyncio
import base64
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from typing import Literal, Self
from urllib.parse import urlsplit

import httpx2
from pydantic import ConfigDict, Field, SecretStr, field_validator, model_validator
from standardwebhooks import Webhook

from clients.retry_after import retry_after_seconds
from clients.urls import Url
from engine.monitoring.events import EventType
from engine.monitoring.slack import slack_body
from engine.validation import Invalid, Strict

_SECRET_PREFIX = "whsec_"
_MIN_KEY_BYTES = 24
_MAKE_A_SECRET = f'Make one with: echo "{_SECRET_PREFIX}$(openssl rand -base64 32)"'
_SLACK_HOSTS = ("hooks.slack.com", "hooks.slack-gov.com")
_SLACK_ERROR = re.compile(rb"[a-z]+(_[a-z]+)+")
_MAX_ERROR_BYTES = 64
NOT_SLACKS_FORMAT = "no_text"
"""Slack's answer to a message in the JSON format."""


class WebhookConfig(Strict):
    model_config = ConfigDict(hide_input_in_errors=True)

    url: Url = Field(repr=False)
    format: Literal["json", "slack"] | None = None
    """None means `slack` for the address of a Slack incoming webhook, and `json` for any other."""
    secret: SecretStr | None = None
    """Signs each message. Slack checks no signature, so its format needs none."""
    events: tuple[EventType, ...] | None = None
    """The event types to send. None sends all."""
    projects: tuple[str, ...] | None = None
    """The names of the projects whose events are sent. None sends all."""
    timeout_seconds: float = Field(10, gt=0, le=60)

    @field_validator("secret")
    @classmethod
    def _check_secret(cls, secret: SecretStr | None) -> SecretStr | None:
        if secret is not None and len(_decode_secret(secret)) < _MIN_KEY_BYTES:
            raise ValueError(
                f"It must be {_SECRET_PREFIX} and at least {_MIN_KEY_BYTES} random bytes in base64. "
                f"{_MAKE_A_SECRET}"
            )
        return secret

    @model_validator(mode="after")
    def _suits_its_format(self) -> Self:
        if self.format == "json" and _is_slack_address(self.url):
            raise Invalid("format", 'Slack refuses every message in this format. Write "slack".')
        if self.secret is None and not self.is_slack:
            raise Invalid("secret", f'It is required, unless format = "slack". {_MAKE_A_SECRET}')
        return self

    @property
    def is_slack(self) -> bool:
        return self.format == "slack" or _is_slack_address(self.url)

    def serves(self, project: str) -> bool:
        return self.projects is None or project in self.projects

    def wants(self, project: str, event_type: str) -> bool:
        return self.serves(project) and (self.events is None or event_type in self.events)


class WebhookError(StrEnum):
    NOT_CONFIGURED = "not_configured"
    UNREACHABLE = "unreachable"
    TIMEOUT = "timeout"
    REFUSED = "refused"
    """Any status but 2xx. A redirect counts, since it leads to a host that the operator never named."""


@dataclass(frozen=True)
class WebhookFault:
    """Why a delivery failed. It omits the receiver's URL, which may be a secret, and its free text."""

    kind: WebhookError
    status: int | None = None
    slack_error: str | None = None
    """Slack's name for the error, such as `channel_is_archived`."""
    is_final: bool = False
    """Sending the same message again cannot succeed."""
    retry_after_seconds: float | None = None

    @property
    def answer(self) -> str:
        return " ".join(str(part) for part in (self.status, self.slack_error) if part)

    def __str__(self) -> str:
        return f"{self.kind} ({self.answer})" if self.answer else self.kind.value


class Webhooks:
    def __init__(self, configs: Mapping[str, WebhookConfig]) -> None:
        self._configs = dict(configs)
        self._http = httpx2.AsyncClient(follow_redirects=False, timeout=None) if configs else None

    def any_for(self, event_type: str) -> bool:
        return any(config.events is None or event_type in config.events for config in self._configs.values())

    def timeout_seconds(self, name: str) -> float:
        return self._configs[name].timeout_seconds if name in self._configs else 0

    def is_slack(self, name: str) -> bool:
        return name in self._configs and self._configs[name].is_slack

    def names_serving(self, project: str) -> list[str]:
        return sorted(name for name, config in self._configs.items() if config.serves(project))

    def names_for(self, project: str, event_type: str) -> list[str]:
        """Returns the names of the webhooks that take this event from the project of this name."""
        return sorted(name for name, config in self._configs.items() if config.wants(project, event_type))

    async def deliver(self, name: str, message_id: str, body: str | bytes) -> WebhookFault | None:
        """Makes one attempt to deliver a message, and returns the fault, or None on success.

        `body` is in the JSON format. It is worded for Slack only now, so that a corrected `format` also
        applies to waiting messages. Keep `message_id` across attempts, so that a receiver can drop repeats.
        """
        if not self._http or not (config := self._configs.get(name)):
            return WebhookFault(WebhookError.NOT_CONFIGURED)
        content = body.encode() if isinstance(body, str) else body
        content = slack_body(content) if config.is_slack else content
        headers = {"content-type": "application/json", "accept-encoding": "identity"}
        headers |= _signed_headers(config.secret, message_id, content) if config.secret else {}
        try:
            async with (
                asyncio.timeout(config.timeout_seconds),
                self._http.stream("POST", config.url, content=content, headers=headers) as response,
            ):
                return None if response.is_success else await _refusal(config, response)
        except TimeoutError:
            return WebhookFault(WebhookError.TIMEOUT)
        except (httpx2.HTTPError, httpx2.InvalidURL):
            return WebhookFault(WebhookError.UNREACHABLE)

    async def aclose(self) -> None:
        if self._http:
            await self._http.aclose()


def _is_slack_address(url: str) -> bool:
    """Whether it is an incoming webhook. Slack's workflow triggers, on other paths, take any JSON."""
    parts = urlsplit(url)
    return parts.hostname in _SLACK_HOSTS and parts.path.startswith("/services/")


async def _refusal(config: WebhookConfig, response: httpx2.Response) -> WebhookFault:
    """Only Slack's refusals are final. Other receivers may answer 404 or 401 while they are being fixed."""
    status = response.status_code
    if status == httpx2.codes.TOO_MANY_REQUESTS:
        wait = retry_after_seconds(response.headers)
        return WebhookFault(WebhookError.REFUSED, status, retry_after_seconds=wait)
    if config.is_slack:
        is_final = not response.is_server_error and status != httpx2.codes.REQUEST_TIMEOUT
        return WebhookFault(WebhookError.REFUSED, status, await _slack_error(config, response), is_final)
    if status == httpx2.codes.BAD_REQUEST and await _slack_error(config, response) == NOT_SLACKS_FORMAT:
        return WebhookFault(WebhookError.REFUSED, status, NOT_SLACKS_FORMAT, is_final=True)
    return WebhookFault(WebhookError.REFUSED, status)


async def _slack_error(config: WebhookConfig, response: httpx2.Response) -> str | None:
    """Returns the body if it is only the name of an error. A proxy's page might quote the URL."""
    body = b""
    async for chunk in response.aiter_raw():
        if len(body := body + chunk) > _MAX_ERROR_BYTES:
            return None
    name = _SLACK_ERROR.fullmatch(body.strip())
    return name[0].decode() if name and name[0].decode() not in config.url else None


def _signed_headers(secret: SecretStr, message_id: str, content: bytes) -> dict[str, str]:
    now = datetime.now(UTC)
    return {
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(_decode_secret(secret)).sign(message_id, now, content),
    }


def _decode_secret(secret: SecretStr) -> bytes:
    """Returns the key, or no bytes if the secret is malformed. The library would skip bad characters."""
    before, _, encoded = secret.get_secret_value().strip().rstrip("=").partition(_SECRET_PREFIX)
    try:
        return b"" if before else base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        return b""
