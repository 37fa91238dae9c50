"""The rules that `jurat masking preview` tries."""

from pydantic import Field, ValidationError

from cli.output import warn
from engine.masking.finders import BUILT_IN
from engine.masking.rules import MaskingRules
from engine.validation import field_errors
from jurat.errors import JuratError
from server.settings_sources import FromEnvironment


class _Configured(FromEnvironment):
    redact: MaskingRules = Field(default_factory=MaskingRules)


def rules_to_preview(builtin: list[str], patterns: list[str]) -> MaskingRules:
    if not (builtin or patterns):
        if (rules := _Configured.load().redact).is_on:
            return rules
        warn("This machine's config has no [redact], so this shows what every built-in kind would mask.")
    try:
        return MaskingRules.model_validate(
            {"builtin": builtin or ([] if patterns else list(BUILT_IN)), "patterns": patterns}
        )
    except ValidationError as error:
        raise JuratError("\n".join(map(str, field_errors(error.errors()))), 2) from None
