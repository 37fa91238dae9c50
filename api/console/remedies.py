"""Rewords the commands and flags that a message advises as the pages and fields that do the same.

Messages are written once, for the CLI, the API and the console. Templates show them with `ui.message`, which
applies this table. A command that no page can do is left as it is.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from engine.access import Scope


class Part(NamedTuple):
    text: str
    path: str | None = None
    """Under /console, if the text is a link."""


class Page(NamedTuple):
    path: str
    """It may use a group of the remedy's pattern."""
    scopes: tuple[Scope, ...] = (Scope.READ,)
    """Any one of them opens it."""


class Remedy(NamedTuple):
    pattern: str
    instead: str
    """The part in brackets is the link to the page."""
    page: Page | None = None


_APPROVALS = Page("/approvals", (Scope.READ, Scope.APPROVE))
_BACKFILLS = Page("/backfills", (Scope.READ, Scope.CONFIGURE))
_EVALUATORS = Page("/evaluators", (Scope.READ, Scope.CONFIGURE))
_DATASETS = Page("/datasets", (Scope.READ, Scope.EVALUATE))
_KEYS = Page("/settings#keys", (Scope.ADMIN,))
_NEW_BACKFILL = Page(r"/backfills/new?evaluator=\g<version>", (Scope.CONFIGURE,))
_REVIEW = Page("/review", (Scope.READ, Scope.EVALUATE))
_RULES = Page("/rules", (Scope.READ, Scope.CONFIGURE))
_SETTINGS = Page("/settings", (Scope.READ, Scope.ADMIN))

_VERSION = r"(?P<version>[\w.-]+@\d+)"

# Applied in order, so a longer pattern comes before one that matches a part of it.
REMEDIES = (
    Remedy(
        r"with `jurat (policy|budget) set[^`]*`(, or (run|with) `jurat init`)?", "in [Settings]", _SETTINGS
    ),
    Remedy(r"Run `jurat budget set[^`]*`", "Set one in [Settings]", _SETTINGS),
    Remedy(r"with `jurat keys create`", "in [Settings]", _KEYS),
    Remedy(r"with `jurat rules set`", "under [Sampling]", _RULES),
    Remedy(r"Run `jurat resume`", "Resume it under [Sampling]", _RULES),
    Remedy(r"with `jurat backfills resume`", "under [Backfills]", _BACKFILLS),
    Remedy(r"`jurat backfills resume`", "resuming it"),
    Remedy(r"`jurat backfill` or `jurat evaluate`", "a [backfill], or press Evaluate", _BACKFILLS),
    Remedy(
        r"`jurat evaluate` or `jurat backfill` tries again",
        "To try again, press Evaluate, or start a [backfill]",
        _BACKFILLS,
    ),
    Remedy(rf"(?<=\. )`jurat backfill {_VERSION}`", "A [backfill]", _NEW_BACKFILL),
    Remedy(rf"`jurat backfill {_VERSION}`", "a [backfill]", _NEW_BACKFILL),
    Remedy(r"Try `jurat explain RUN_ID`", "[A run's page] says why it was left out", Page("/runs")),
    Remedy(r"with (`jurat labels add` or )?`jurat review start [^`]+`", "under [Review]", _REVIEW),
    Remedy(r"with `jurat labels add`", "on its run's page"),
    Remedy(r"with `jurat evaluators (try|add-version)`", "from its page under [Evaluators]", _EVALUATORS),
    Remedy(r"(?<=: )`jurat approvals list`", "see [Approvals]", _APPROVALS),
    Remedy(r"`jurat approvals list`", "[Approvals]", _APPROVALS),
    Remedy(r"`jurat evaluators list`( and `[^`]*`)? (shows|name)", "[Evaluators] lists", _EVALUATORS),
    Remedy(r"`jurat datasets list`( and `[^`]*`)? (shows|name)", "[Datasets] lists", _DATASETS),
    Remedy(r"`jurat runs list` shows", "[Runs] lists", Page("/runs")),
    Remedy(r"`jurat runs list --group-by session_key` shows", "[Sessions] lists", Page("/sessions")),
    Remedy(r"`jurat evaluations list` shows", "[Evaluations] lists", Page("/evaluations")),
    Remedy(r"`jurat rules list` shows", "[Sampling] lists", _RULES),
    Remedy(r"`jurat backfills list` shows", "[Backfills] lists", _BACKFILLS),
    Remedy(r"`jurat keys list` shows", "[Settings] lists", _KEYS),
    Remedy(r"`jurat review next` gives", "[Review] gives", _REVIEW),
    Remedy(
        r"`jurat monitors list` shows", "[Monitors] lists", Page("/monitors", (Scope.READ, Scope.CONFIGURE))
    ),
    Remedy(
        r"`jurat experiments list` shows",
        "[Experiments] lists",
        Page("/experiments", (Scope.READ, Scope.EVALUATE)),
    ),
    Remedy(r"(?<=\. )`jurat runs show` says", "The run's page says"),
    Remedy(r"`jurat failures show [^`]+` says", "Its page says"),
    Remedy(r"with `jurat (experiments cancel|failures show) [^`]+`", "on its page"),
    Remedy(r"with `jurat memory remove`", "by removing an example"),
    # Flags, whose fields are on the page that shows the message.
    Remedy(r"see --test-on-imported", "tick “Test on imported labels”"),
    Remedy(r": see --model and --model-profile", ""),
    Remedy(r"(?<=With )--partial-history", "“Take a run whose earlier turns are partly lost”"),
    Remedy(r" with --force \(`force` in the API\)", ""),
    Remedy(r"(?<!\S)--map\b", "Map"),
)


def with_links(text: str, can: Callable[..., bool] | None) -> list[Part]:
    """Splits a message into text and links. A page that `can` does not allow is named, but not linked."""
    parts = [Part(text)]
    for remedy in REMEDIES:
        linked = bool(remedy.page and can and can(*remedy.page.scopes))
        parts = [each for part in parts for each in _reworded(part, remedy, linked)]
    return parts


def _reworded(part: Part, remedy: Remedy, linked: bool) -> Iterator[Part]:
    end = 0
    for found in re.finditer(remedy.pattern, part.text):
        before, _, rest = remedy.instead.partition("[")
        link, _, after = rest.partition("]")
        yield Part(part.text[end : found.start()] + before)
        yield Part(link, found.expand(remedy.page.path) if remedy.page and linked else None)
        yield Part(after)
        end = found.end()
    yield Part(part.text[end:], part.path)
