"""The kinds of failure that a model proposes, tidied so that each can be a classifier's choice."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Self

from pydantic import BaseModel, model_validator

MAX_KINDS = 8
MAX_EXAMPLES = 5
MAX_NAME_CHARS = 60
MAX_DESCRIPTION_CHARS = 400
OTHER = "other"
NO_FAILURE = "no failure"
"""These two are choices of every classifier of kinds, so no kind may have their names."""


class Kind(BaseModel):
    name: str
    description: str
    examples: tuple[int, ...] = ()
    """The numbers of the failures that the model cited, as it was shown them."""


class Proposal(BaseModel):
    kinds: tuple[Kind, ...]
    """Empty if the model saw nothing that failures share."""

    @model_validator(mode="after")
    def _tidy(self) -> Self:
        usable = _merged(self.kinds)
        if self.kinds and not usable:
            raise ValueError("No kind has a usable name.")
        self.kinds = usable[:MAX_KINDS]
        return self

    def grounded(self, shown: int) -> tuple[Kind, ...]:
        """The kinds that cite one of the `shown` failures, each with only such examples."""
        cited = ([n for n in kind.examples if 1 <= n <= shown][:MAX_EXAMPLES] for kind in self.kinds)
        pairs = zip(self.kinds, cited, strict=True)
        return tuple(kind.model_copy(update={"examples": tuple(real)}) for kind, real in pairs if real)


def name_key(name: str) -> str:
    """What two names have in common if they differ only in case, spacing or punctuation."""
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).casefold()))


def _merged(kinds: Iterable[Kind]) -> tuple[Kind, ...]:
    """Joins the kinds that share a name, and drops those with no name of their own."""
    by_key: dict[str, Kind] = {}
    for kind in kinds:
        # A condition gives a meaning to these signs, and a command would read a leading dash as an option.
        name = _one_line(re.sub(r"[<>=!,]", " ", kind.name), MAX_NAME_CHARS).lstrip("- ")
        if (key := name_key(name)) in ("", OTHER, NO_FAILURE) or key.isdigit():
            continue
        description = _one_line(kind.description, MAX_DESCRIPTION_CHARS)
        first = by_key.setdefault(key, Kind(name=name, description=description))
        first.examples = tuple(dict.fromkeys((*first.examples, *kind.examples)))
    return tuple(by_key.values())


def _one_line(text: str, max_chars: int) -> str:
    printable = "".join(char if char.isprintable() else " " for char in text)
    return " ".join(printable.split())[:max_chars].strip()
