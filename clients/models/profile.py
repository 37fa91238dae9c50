"""A model profile: one `[models.*]` table of the operator's config file."""

from decimal import Decimal
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, SecretStr, model_validator

from clients.models.provider import PROVIDERS
from clients.urls import Url
from engine.evaluators.versions import CLAUDE_PROVIDERS
from engine.judge.context_window import MIN_CONTEXT_TOKENS
from engine.validation import Invalid


class ModelProfile(BaseModel):
    """Where a judge's model runs. With no credentials here, Bedrock and Vertex use the machine's own."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    provider: str = Field("anthropic", json_schema_extra={"enum": [*PROVIDERS]})
    model: str = Field(min_length=1)
    priced_as: str | None = None
    """The name to look the price up under, where the provider's own name for the model has none."""
    price_multiplier: Decimal = Field(Decimal(1), gt=0, le=10)
    """What this endpoint charges, as a multiple of the known price. 1.1 for a surcharge of 10%."""
    free: bool = False
    """Calls through this profile cost nothing, as on a server of your own."""
    context_tokens: int | None = Field(None, ge=MIN_CONTEXT_TOKENS)
    """How many tokens the model takes, prompt and reply together. By default, what the price table says."""
    max_reply_tokens: int | None = Field(None, ge=16)
    """The most tokens that one call may ask for, for a model that refuses the usual limit."""
    requests_per_minute: float | None = Field(None, ge=0.1, le=1_000_000, strict=True)
    """The most calls that all workers together start in a minute. They are spaced evenly."""
    max_concurrent_calls: int | None = Field(None, ge=1, strict=True)
    """The most calls that all workers together make at a time."""
    structured_output: bool | Literal["json_object"] = True
    """False sends no reply format, for a server that refuses one. `json_object` asks only for valid JSON."""
    temperature: Annotated[float, Field(ge=0, le=2, strict=True)] | Literal["omit"] | None = None
    """By default it is 0, and left out for a model that is known to refuse one."""
    reasoning_effort: str | None = None
    """How hard the model thinks. By default, the model decides."""
    token_limit_parameter: Literal["max_tokens", "max_completion_tokens"] | None = None
    """By default, the second for OpenAI's models and the first for all others."""
    api_version: str | None = Field(None, min_length=1)
    """The `api-version` of an Azure OpenAI deployment URL."""
    anthropic_version: str | None = Field(None, min_length=1)
    """The API version to send to Bedrock. By default it is chosen by the model's name."""
    base_url: Url | None = None
    api_key: SecretStr | None = None
    region: str | None = None
    project: str | None = None
    access_token: SecretStr | None = None
    aws_profile: str | None = None
    aws_access_key: SecretStr | None = None
    aws_secret_key: SecretStr | None = None
    aws_session_token: SecretStr | None = None

    @model_validator(mode="after")
    def _fits_its_provider(self) -> Self:
        if self.provider not in PROVIDERS:
            raise Invalid("provider", f"There is no such provider. Use one of: {', '.join(PROVIDERS)}.")
        own = set(PROVIDERS[self.provider].settings)
        for name in sorted({name for spec in PROVIDERS.values() for name in spec.settings} - own):
            if getattr(self, name) is not None:
                raise ValueError(f"{name} does not apply to the provider {self.provider}. Remove it.")
        for name in sorted(own & {"region", "project"}):
            if not getattr(self, name):
                raise ValueError(f"The provider {self.provider} needs a {name}. Add one.")
        if bool(self.aws_access_key) != bool(self.aws_secret_key):
            raise ValueError("aws_access_key and aws_secret_key go together. Give both or neither.")
        if self.api_key and (self.aws_access_key or self.aws_profile or self.aws_session_token):
            raise ValueError("Bedrock takes an api_key or AWS credentials, not both. Remove one.")
        if self.reasoning_effort not in (None, *(efforts := PROVIDERS[self.provider].efforts)):
            raise Invalid("reasoning_effort", f"The provider {self.provider} takes: {', '.join(efforts)}.")
        if self.structured_output == "json_object" and self.provider in CLAUDE_PROVIDERS:
            raise Invalid("structured_output", "The Messages API has no json_object. Use true or false.")
        if self.free and (self.priced_as or self.price_multiplier != 1):
            raise ValueError("A free profile has no price. Remove free, or priced_as and price_multiplier.")
        return self

    @property
    def url(self) -> str | None:
        return self.base_url or PROVIDERS[self.provider].default_url

    @property
    def lacks_key(self) -> bool:
        """Whether it needs a key and has none. A server of your own may need none, and nor may a cloud."""
        spec = PROVIDERS[self.provider]
        return not self.api_key and (spec.needs_api_key or bool(spec.default_url and not self.base_url))

    @property
    def reply_format(self) -> str | None:
        return "json_schema" if self.structured_output is True else self.structured_output or None

    def temperature_for(self, accepted: bool) -> float | None:
        """The temperature to send. `accepted` is whether the model is thought to take one."""
        if self.temperature is None:
            return 0 if accepted else None
        return None if self.temperature == "omit" else self.temperature
