"""Text for a terminal."""

import json
import re
import sys

from jurat.client import Json

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def escaped(text: str) -> str:
    """Spells out the characters that a terminal would act on."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def print_note(text: str) -> None:
    print(escaped(text), file=sys.stderr)


def call_text(approval: Json) -> str:
    hidden = approval["arguments_withheld"]
    arguments = f"withheld: {hidden}" if hidden else json.dumps(approval["arguments"], ensure_ascii=False)
    return f"{approval['tool_name']}({arguments})"
