"""The *receipt* of a user's erasure: what was removed, and what may remain. It names no user."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self


class Reach(StrEnum):
    """How an erasure came to a run."""

    USER = "user"
    SESSION = "session"
    """It names no user, and is in a session that only this user had."""
    EXPERIMENT = "experiment"
    """It answered or judged an item that was made from another of the erasure's runs."""


@dataclass(frozen=True)
class Removed:
    """Counts of what one erasure removed. What was already gone is in none of them."""

    runs: int = 0
    session_runs: int = 0
    """Runs of the user's sessions that name no user."""
    experiment_runs: int = 0
    judge_calls: int = 0
    """Traces of judges' calls about those runs, which a gateway or a tool server exported."""
    items: int = 0
    """An item counts once in each dataset, however many versions hold it."""
    answers: int = 0
    explanations: int = 0
    approvals: int = 0
    notes: int = 0
    comments: int = 0
    examples: int = 0
    jobs: int = 0
    evaluations_stopped: int = 0

    def plus(self, counts: Mapping[str, int]) -> Self:
        return replace(self, **{name: getattr(self, name) + count for name, count in counts.items()})


class Remains(StrEnum):
    SHARED_SESSIONS = "shared_sessions"
    ID_IN_FACTS = "id_in_facts"
    UNFINISHED_RUNS = "unfinished_runs"
    RUNS_WITHOUT_USER = "runs_without_user"
    ITEMS_WITHOUT_USER = "items_without_user"
    IMPORTED_ITEMS = "imported_items"
    STRAY_RUNS = "stray_runs"
    OTHERS_RUNS = "others_runs"
    JUDGE_CALLS = "judge_calls"
    MODEL_PROVIDERS = "model_providers"
    FACTS = "facts"
    MENTIONS = "mentions"
    BACKUPS = "backups"


_DETAILS = {
    Remains.SHARED_SESSIONS: (
        "Runs of sessions that this user shared with another. They may repeat this user's words, and so may "
        "items made from them. `jurat runs erase --copies` removes them."
    ),
    Remains.ID_IN_FACTS: (
        "Erased runs that have the user's id as their session key or as declared metadata. "
        "Those stay until retention deletes the run."
    ),
    Remains.UNFINISHED_RUNS: (
        "Recent runs that have no root span yet, and name no user so far. One that names this user before "
        "`watched_until` is erased too, and added to this receipt."
    ),
    Remains.RUNS_WITHOUT_USER: "Runs that hold content and name no user. Any of them may be this user's.",
    Remains.ITEMS_WITHOUT_USER: (
        "Dataset items made from a run whose user is unknown: it named none, or an earlier release erased it."
    ),
    Remains.IMPORTED_ITEMS: (
        "Dataset items that name no run, such as those from files, with experiments' answers to them."
    ),
    Remains.STRAY_RUNS: (
        "Traces that belong to no answer, from experiments on a dataset version with an erased item. "
        "`jurat experiments delete` erases them."
    ),
    Remains.OTHERS_RUNS: (
        "Other users' runs that an answer to an erased item names. They are older than its dataset version."
    ),
    Remains.JUDGE_CALLS: (
        "Traces of judges' calls, which a gateway or a tool server exported. Any of them may quote this user."
    ),
    Remains.MODEL_PROVIDERS: (
        "Evaluations of these runs and sessions that went to a model's provider, which may keep what it was "
        "sent. So may tool servers."
    ),
    Remains.FACTS: (
        "Scores, labels, digests, span names, session keys and declared metadata, and items' ids and tags."
    ),
    Remains.MENTIONS: (
        "Mentions of this user in other users' runs, in evaluators' saved instructions, and in runs that "
        "began after the erasure."
    ),
    Remains.BACKUPS: "Backups, exported files, and the database's old pages until it is vacuumed.",
}


@dataclass(frozen=True)
class Remainder:
    """A place where the user's data may still be."""

    kind: Remains
    count: int | None
    """None if it cannot be counted."""
    detail: str
    run_ids: tuple[str, ...] = ()
    """The first of the runs, where there is something to do about them."""


def remainders(counts: Mapping[Remains, int], run_ids: Mapping[Remains, list[str]]) -> tuple[Remainder, ...]:
    """Every place, but for those that were counted and are empty."""
    known = {**counts, **{kind: len(ids) for kind, ids in run_ids.items()}}
    return tuple(
        Remainder(kind, known.get(kind), _DETAILS[kind], tuple(run_ids.get(kind, ())[:100]))
        for kind in Remains
        if known.get(kind) != 0
    )
