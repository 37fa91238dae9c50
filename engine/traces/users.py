"""A user's id is personal data. A run's facts hold only a *pseudonym*, and the id itself is content."""

import re
from dataclasses import replace

from engine.masking.masker import MaskedValue
from engine.text import digest
from engine.traces.runs import Run
from engine.traces.values import label

USER_ID = "user_id"
"""The metadata name under which runs are filtered and grouped by it."""


_PSEUDONYM = re.compile("user-[0-9a-f]{16}")


def pseudonym(user_id: str) -> str:
    return f"user-{digest(f'user {label(user_id)}')[:16]}"


def stored_forms(name: str, value: str) -> tuple[str, ...]:
    """The stored values that a filter's value matches, masked or not. A user is also found by pseudonym."""
    forms = (str(value), value.original) if isinstance(value, MaskedValue) else (value,)
    return (*forms, *map(pseudonym, forms)) if name == USER_ID else forms


def without_user(run: Run) -> Run:
    """For an erased run. A `user_id` that the operator declared is ordinary metadata, and stays."""
    if not _PSEUDONYM.fullmatch(run.metadata.get(USER_ID, "")):
        return run
    return replace(run, metadata={name: value for name, value in run.metadata.items() if name != USER_ID})
