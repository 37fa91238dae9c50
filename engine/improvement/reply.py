"""What the model that drafts replies with."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from engine.text import Text

MAX_NEW_EXAMPLES = 5


def _printable(text: str) -> str:
    """The text goes into a file and onto a terminal, where a control character could hide other words."""
    lines = ("".join(char if char.isprintable() else " " for char in line) for line in text.splitlines())
    return "\n".join(line.rstrip() for line in lines).strip()


class DraftReply(BaseModel):
    instructions: Annotated[Text, Field(max_length=20_000), AfterValidator(_printable)]
    """They replace the version's."""
    examples: tuple[int, ...] = ()
    """The numbers of the cases to make examples of. One that names no case is passed over."""
