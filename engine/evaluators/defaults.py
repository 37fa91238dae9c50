"""Writing the server's defaults into a config, which makes it a version's definition."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from pydantic import JsonValue

from engine.evaluators.base import EvaluatorConfig
from engine.evaluators.judge import DEFAULT_TEMPLATE_VERSION, WHOLE_RUN_CHARS, JudgeConfig, ResolvedJudge
from engine.evaluators.kinds import EvaluatorKind
from engine.evaluators.versions import Definition
from engine.judge.context_window import reply_tokens
from engine.judge.tools import Tool
from engine.pricing import Prices, listed_context_tokens
from engine.usage import Usage
from engine.validation import Invalid

_DEFAULT_TOKENS = {
    (False, False): Usage(100_000, 16_000),
    (False, True): Usage(400_000, 48_000),
    (True, False): Usage(500_000, 64_000),
    (True, True): Usage(1_000_000, 96_000),
}
"""The default token caps, by whether the judge reads the whole run, and whether it has tools."""
_RUBRIC_BYTES = 2500


@dataclass(frozen=True)
class ProfileModel:
    """What the engine needs to know of a model profile."""

    model: str
    priced_as: str | None = None
    price_multiplier: Decimal = Decimal(1)
    free: bool = False
    context_tokens: int | None = None
    provider: str = "anthropic"
    has_batches: bool = True
    requests_per_minute: float | None = None
    max_concurrent_calls: int | None = None

    @property
    def least_interval_seconds(self) -> float:
        return 60 / self.requests_per_minute if self.requests_per_minute else 0

    def listed_name(self, model: str) -> str:
        return (self.priced_as if self.model == model else None) or model


@dataclass(frozen=True)
class JudgeDefaults:
    profiles: Mapping[str, ProfileModel]
    prices: Prices
    timeout_seconds: float

    def cost_nanos(self, profile_name: str, model: str, usage: Usage, at: datetime) -> int | None:
        profile = self.profiles.get(profile_name) or ProfileModel(model)
        cost = 0 if profile.free else self.prices.cost_nanos(profile.listed_name(model), usage, at)
        return round(cost * profile.price_multiplier) if cost else cost

    def context_tokens(self, judge: ResolvedJudge) -> int | None:
        """The size of the judge's model's context, if it is known.

        The price table is not asked about a free model, whose server may give it a smaller context.
        """
        profile = self.profiles.get(judge.model_profile) or ProfileModel(judge.model)
        if profile.context_tokens or profile.free or not judge.reads_whole_run:
            return profile.context_tokens
        return listed_context_tokens(profile.listed_name(judge.model))


def define(
    kind: EvaluatorKind,
    config: EvaluatorConfig,
    defaults: JudgeDefaults,
    tools: Mapping[str, Tool],
    at: datetime,
) -> Definition:
    """Fills in a judge's model, caps and tools. `tools` has the project's tools that the config names."""
    fields = config.model_dump(mode="json", exclude_none=True)
    if not isinstance(config, JudgeConfig):
        return Definition(kind, fields, config.derived_fields)
    profile = defaults.profiles.get(config.model_profile)
    if profile is None:
        known = ", ".join(defaults.profiles)
        raise Invalid("config.model_profile", f"The config file has no such profile. Use one of: {known}.")
    model = config.model or profile.model
    usual = _DEFAULT_TOKENS[config.reads_whole_run, bool(config.allowed_tools)]
    tokens = Usage(
        config.max_input_tokens or usual.input_tokens, config.max_output_tokens or usual.output_tokens
    )
    # The default covers the default token caps too, since a call is checked by a bound, not an estimate.
    most = Usage(max(tokens.input_tokens, usual.input_tokens), max(tokens.output_tokens, usual.output_tokens))
    cost = defaults.cost_nanos(config.model_profile, model, most, at)
    if cost is None:
        raise Invalid(
            "config.model",
            f"{model} has no known price, so its cost could not be capped. Choose another model, or have an "
            f'operator price it under [prices."{model}"] in the config file, or mark its profile as free.',
        )
    from_server = {"max_cost_nanos": cost, "timeout_seconds": defaults.timeout_seconds}
    resolved = from_server | fields
    resolved |= {
        "model": model,
        "template_version": config.template_version or DEFAULT_TEMPLATE_VERSION,
        "max_input_tokens": tokens.input_tokens,
        "max_output_tokens": tokens.output_tokens,
    }
    if config.reads_whole_run and "max_evidence_chars" not in config.model_fields_set:
        resolved["max_evidence_chars"] = WHOLE_RUN_CHARS
    least = Usage(_RUBRIC_BYTES, min(reply_tokens(profile.context_tokens), tokens.output_tokens))
    least_nanos = defaults.cost_nanos(config.model_profile, model, least, at) or 0
    filled = tuple(name for name in from_server if name not in fields)
    allowed = tuple(_allowed_tool(config, index, tools) for index in range(len(config.allowed_tools)))
    return Definition(kind, resolved, filled, allowed, profile.provider, least_nanos)


def _allowed_tool(config: JudgeConfig, index: int, tools: Mapping[str, Tool]) -> Tool:
    name, field = config.allowed_tools[index], f"config.allowed_tools[{index}]"
    tool = tools.get(name)
    if tool is None:
        raise Invalid(field, f"This project has no tool named {name!r}. `jurat tools list` shows them.")
    if not tool.meets(config.tool_policy):
        raise Invalid(
            field,
            f"{name} does not meet the tool_policy {config.tool_policy}. Its server must hint that it is "
            f"read-only, or an operator must set `metadata = {{ {config.tool_policy} = true }}` for it.",
        )
    return tool


def on_newest_template(fields: Mapping[str, JsonValue]) -> dict[str, JsonValue]:
    """Moves the config of a judge on template 1 to template 2. It loses the limits that were sized for 1."""
    usual = _DEFAULT_TOKENS[False, bool(fields.get("allowed_tools"))]
    defaults = {"max_input_tokens": usual.input_tokens, "max_output_tokens": usual.output_tokens}
    kept = {name: value for name, value in fields.items() if defaults.get(name, ...) != value}
    kept.pop("max_evidence_chars", None)
    return kept | {"template_version": 2}
