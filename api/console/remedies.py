"""Turns the commands that a message advises into links to the pages that do the same."""

import re
from collections.abc import Callable
from typing import NamedTuple

from engine.access import Scope


class Part(NamedTuple):
    text: str
    path: str | None = None
    """Under /console, if the text is a link."""


class _Remedy(NamedTuple):
    advice: str
    """A pattern for the words that advise a command."""
    instead: str
    """What to say in their place. The part in brackets is the link."""
    path: str
    scope: Scope


_REMEDIES = (
    _Remedy(
        r"with `jurat (policy|budget) set[^`]*`(, or (run|with) `jurat init`)?",
        "in [Settings]",
        "/settings",
        Scope.ADMIN,
    ),
    _Remedy(r"with `jurat rules set`", "under [Sampling]", "/rules", Scope.CONFIGURE),
    _Remedy(r"Run `jurat resume`", "Resume it under [Sampling]", "/rules", Scope.CONFIGURE),
    _Remedy(r"with `jurat backfills resume`", "under [Backfills]", "/backfills", Scope.CONFIGURE),
    _Remedy(
        r"`jurat backfill` or `jurat evaluate`",
        "a [backfill], or press Evaluate",
        "/backfills",
        Scope.CONFIGURE,
    ),
    _Remedy(
        r"`jurat evaluate` or `jurat backfill` tries again",
        "To try again, press Evaluate, or start a [backfill]",
        "/backfills",
        Scope.CONFIGURE,
    ),
    _Remedy(r"(?<=: )`jurat approvals list`", "see [Approvals]", "/approvals", Scope.READ),
    _Remedy(r"`jurat approvals list`", "[Approvals]", "/approvals", Scope.READ),
    _Remedy(r"`jurat evaluators list`( and `[^`]*`)? \w+", "[Evaluators] lists", "/evaluators", Scope.READ),
)


def with_links(text: str, can: Callable[[Scope], bool]) -> list[Part]:
    """Splits a message into text and links. A command stays if the reader may not use its page."""
    for remedy in _REMEDIES:
        if can(remedy.scope) and (found := re.search(remedy.advice, text)):
            before, link, after = re.split(r"[][]", remedy.instead)
            linked = [Part(before), Part(link, remedy.path), Part(after)]
            return [*with_links(text[: found.start()], can), *linked, *with_links(text[found.end() :], can)]
    return [Part(text)]
