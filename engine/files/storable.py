"""Which values every supported database and JSON itself can hold."""

import math
import re

from pydantic import JsonValue

MAX_DEPTH = 64

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def require_storable(value: JsonValue, where: str, depth: int = 0) -> None:
    """Raises ValueError for a NUL, a lone surrogate, a number that is not finite, or too deep a nesting.

    Such a value is refused, not repaired: a repaired input would not be the one that its author tests.
    """
    if depth > MAX_DEPTH:
        raise ValueError(f"{where} is nested more than {MAX_DEPTH} levels deep. Flatten it.")
    if isinstance(value, str):
        if found := _UNSTORABLE.search(value):
            raise ValueError(
                f"{where} holds the character U+{ord(found[0]):04X}, which cannot be stored. "
                "Remove it, or encode the text as Base64."
            )
    elif isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"{where} holds {value}, which is not a JSON number. Write it as text or null.")
    elif isinstance(value, list):
        for member in value:
            require_storable(member, where, depth + 1)
    elif isinstance(value, dict):
        for key, member in value.items():
            require_storable(key, where, depth + 1)
            require_storable(member, where, depth + 1)
