"""What the operator asks to have masked: the `[redact]` table of the config file."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, field_validator

from engine.evaluators.patterns import pattern_of
from engine.masking.finders import BUILT_IN
from engine.validation import Strict

KIND = "[a-z][a-z0-9_]{0,29}"
_UNNAMED = "pattern"


def _usable(source: str) -> str:
    if pattern_of(source).search("") is not None:
        raise ValueError(
            "It matches an empty text. Make it need at least one character, with + in place of *."
        )
    return source


_Pattern = Annotated[str, Field(max_length=10_000), AfterValidator(_usable)]


class MaskingRules(Strict):
    builtin: tuple[Literal["email", "card", "phone", "iban", "secret"], ...] = ()
    patterns: dict[Annotated[str, Field(pattern=f"^{KIND}$")], _Pattern] = Field({})
    """RE2 patterns, by the name that their placeholders carry. Those of a list are all named `pattern`."""

    @field_validator("patterns", mode="before")
    @classmethod
    def _from_a_list(cls, given: object) -> object:
        if isinstance(given, dict) and (taken := given.keys() & BUILT_IN.keys()):
            raise ValueError(f"{min(taken)} is a built-in kind. Give your pattern another name.")
        if not isinstance(given, list | tuple):
            return given
        if not all(isinstance(each, str) for each in given):
            raise ValueError("Give a list of patterns, or a table of them by name.")
        return {_UNNAMED: "|".join(f"(?:{_usable(each)})" for each in given)} if given else {}

    @property
    def is_on(self) -> bool:
        return bool(self.builtin or self.patterns)
