"""The settings of `jurat dev`, `serve`, `worker` and `migrate`."""

import re
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, SecretStr, ValidationError, field_validator, model_validator
from pydantic_settings import SettingsConfigDict

from clients.identity_provider import SignInConfig
from clients.mcp.config import ServerName, ToolServerConfig
from clients.models.profile import ModelProfile
from clients.urls import Url
from clients.webhooks import WebhookConfig
from engine.access import Name
from engine.evaluators.judge import DEFAULT_PROFILE
from engine.options import Options
from engine.pricing import ModelPrice
from engine.validation import Invalid
from jurat.errors import JuratError
from server.settings_sources import FromEnvironment

CLAUDE_MODEL = "claude-sonnet-5-5"
OPENAI_MODEL = "gpt-6-sol"
"""Priced like Sonnet, and unlike its successors it can call tools through Chat Completions."""


class Settings(FromEnvironment, Options):
    model_config = SettingsConfigDict(extra="forbid", validate_by_name=False, allow_inf_nan=False)

    database_url: str | None = Field(None, repr=False)
    """A `postgresql://` or `sqlite:///` URL. Unset, Jurat uses SQLite in the data folder."""
    bootstrap_key: SecretStr | None = Field(None, min_length=8)
    """The first project's first key. Unset, Jurat makes one and prints it."""
    sign_in: SignInConfig | None = None
    """The OpenID Connect provider through which people sign in, and their roles in each project."""
    log_level: Literal["debug", "info", "warning", "error", "DEBUG", "INFO", "WARNING", "ERROR"] = "info"
    """`debug`, `info`, `warning` or `error`."""

    temporal_address: str | None = None
    """Temporal's `host:port`. Unset, `jurat dev` starts a Temporal server of its own."""
    temporal_namespace: str = "default"
    temporal_task_queue: Name = "jurat"
    """Deployments that share a Temporal namespace each need their own task queue."""
    temporal_tls: bool = False
    """Whether to connect to Temporal over TLS. An API key or a certificate turns it on."""
    temporal_api_key: SecretStr | None = None
    temporal_ca_file: Path | None = None
    """The certificate authority that signed Temporal's certificate."""
    temporal_cert_file: Path | None = None
    """A client certificate, for mutual TLS."""
    temporal_key_file: Path | None = None
    """The private key of the client certificate."""

    judge_provider: Literal["anthropic", "openai"] | None = None
    """The default profile's provider. Unset, it is `openai` if only OpenAI's key is set."""
    judge_model: str | None = None
    """The default profile's model. Unset, it is `claude-sonnet-5-5`, or with OpenAI `gpt-6-sol`."""
    anthropic_api_key: SecretStr | None = Field(None, validation_alias="anthropic_api_key")
    """The default profile's key, which judges use unless they name another profile."""
    anthropic_base_url: Url | None = Field(None, validation_alias="anthropic_base_url")
    """The endpoint for that key, if it is not Anthropic's."""
    openai_api_key: SecretStr | None = Field(None, validation_alias="openai_api_key")
    """The default profile's key, if its provider is `openai`."""
    openai_base_url: str | None = Field(None, validation_alias="openai_base_url")
    """The endpoint for that key, if it is not OpenAI's."""
    models: dict[Name, ModelProfile] = Field(default_factory=dict)
    """Further model profiles, by name."""
    prices: dict[str, ModelPrice] = Field(default_factory=dict)
    """Your own prices, by model."""
    tool_servers: dict[ServerName, ToolServerConfig] = Field(default_factory=dict)
    """The MCP servers whose tools judges may call, by name."""
    webhooks: dict[Name, WebhookConfig] = Field(default_factory=dict)
    """The addresses that events are sent to, by name."""

    grpc_port: int | None = Field(None, ge=0, le=65535)
    """The port for OTLP over gRPC, on the API's host. Exporters expect 4317. Unset, it is not served."""
    metrics_port: int | None = Field(None, ge=0, le=65535)
    """The port for Prometheus metrics. Unset, they are not served."""
    metrics_host: str = "127.0.0.1"
    telemetry_endpoint: Url | None = None
    """The OTLP/HTTP collector that receives Jurat's own traces and evaluation results."""
    telemetry_headers: dict[str, str] = Field({}, repr=False)

    @field_validator("temporal_address")
    @classmethod
    def _is_host_and_port(cls, address: str | None) -> str | None:
        """The API connects lazily, so it would otherwise start, and only never become ready."""
        if address and not re.fullmatch(r"\S+:[0-9]{1,5}", address):
            raise ValueError("Write it as host:port, such as localhost:7233.")
        return address

    @model_validator(mode="after")
    def _has_a_default_profile(self) -> Self:
        """Checks OPENAI_BASE_URL only where it is used, since it may be set for another program."""
        try:
            _ = self.profiles
        except ValidationError:
            raise Invalid("openai_base_url", "It must be an http or https URL.") from None
        return self

    @property
    def profiles(self) -> dict[str, ModelProfile]:
        return {DEFAULT_PROFILE: self.models.get(DEFAULT_PROFILE) or self._default_profile(), **self.models}

    def _default_profile(self) -> ModelProfile:
        names_claude = (self.judge_model or "").startswith("claude")
        only_openai = self.openai_api_key and not (self.anthropic_api_key or names_claude)
        if self.judge_provider == "openai" or (only_openai and not self.judge_provider):
            model, key, url = self.judge_model or OPENAI_MODEL, self.openai_api_key, self.openai_base_url
            return ModelProfile(provider="openai", model=model, api_key=key, base_url=url)
        model = self.judge_model or CLAUDE_MODEL
        return ModelProfile(model=model, api_key=self.anthropic_api_key, base_url=self.anthropic_base_url)

    @property
    def database(self) -> str:
        if self.database_url:
            return self.database_url
        self.data_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
        return f"sqlite:///{self.data_dir.resolve() / 'jurat.db'}"

    def require_temporal(self) -> str:
        if not self.temporal_address:
            raise JuratError("Set JURAT_TEMPORAL_ADDRESS to Temporal's host:port, or use `jurat dev`.")
        return self.temporal_address
