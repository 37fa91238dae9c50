"""The *choices* that a classifier, an expression or a function may pick from."""

from collections.abc import Iterable, Sequence
from typing import Annotated

from pydantic import AfterValidator, Field

from engine.evaluations.outcomes import ContentReference, Label, Scored
from engine.text import Text
from engine.validation import Invalid

MAX_CHOICES = 100


def _one_short_line(name: str) -> str:
    if not name.isprintable() or name != name.strip():
        raise ValueError("Write one line, with no space at either end.")
    if name.startswith(("<", ">")):
        raise ValueError("A filter would read this as a comparison. Begin it with a word, such as `under`.")
    return name


ChoiceName = Annotated[Text, Field(min_length=1, max_length=100), AfterValidator(_one_short_line)]


def require_distinct(names: Sequence[str]) -> None:
    folded = [name.casefold() for name in names]
    if repeated := [name for index, name in enumerate(names) if folded[index] in folded[:index]]:
        raise Invalid("choices", f"{repeated[0]} is there twice. Keep one.")


def match_choices(picked: Iterable[str], declared: Sequence[str]) -> tuple[str, ...] | None:
    """Returns the declared spellings of `picked`, in the declared order. None if one is not declared."""
    wanted = {name.strip().casefold() for name in picked}
    found = tuple(name for name in declared if name.casefold() in wanted)
    return found if len(found) == len(wanted) else None


def classified(
    choices: tuple[str, ...], explanation: str, evidence: Sequence[ContentReference] = ()
) -> Scored:
    return Scored(None, Label.CLASSIFIED, explanation, evidence=tuple(evidence), choices=choices)
