"""Erasing a run or a session on request, and naming or erasing its copies.

A run's *copies* are the later turns of its session, whose prompts may repeat it, and the dataset items that
were made from it or from those turns. A prompt may hold a summary, so no turn is ruled out by its text.
"""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Annotated

import structlog
from pydantic import BaseModel

from engine.access import Caller
from engine.audit import Action, Change
from engine.validation import OMIT_IF_EMPTY
from services import masking
from services.context import Context
from services.erasure.items import erase_made_from
from services.problems import not_found
from services.traces.erasure import Erasure, erase_run
from store.chunks import chunks
from store.database import Connection
from store.erasure import items
from store.scores import outside
from store.tenancy import audit
from store.traces import derivation, erasure, runs

log = structlog.get_logger(__name__)


@dataclass(frozen=True)
class CopiedItem:
    dataset_id: str
    item_id: str
    versions: list[int]


@dataclass(frozen=True)
class Copies:
    later_turns: list[str]
    items: list[CopiedItem]
    experiment_runs: Annotated[tuple[str, ...], OMIT_IF_EMPTY] = ()
    """The runs that answered the items. They are listed only once they are erased."""

    def __bool__(self) -> bool:
        return bool(self.later_turns or self.items or self.experiment_runs)


class WithCopies(BaseModel):
    copies_left: Annotated[Copies | None, OMIT_IF_EMPTY] = None
    copies_erased: Annotated[Copies | None, OMIT_IF_EMPTY] = None


class RunErasure(WithCopies, Erasure):
    """The counts are of what this request erased or stopped in the run itself, so a repeat gives zeros."""


class SessionErasure(WithCopies):
    runs: list[Erasure]


async def erase_one_run(ctx: Context, caller: Caller, run_id: str, with_copies: bool) -> RunErasure:
    run_id = run_id.lower()
    if (erased := await _erase(ctx, caller, run_id)) is None:
        async with ctx.db.read() as conn:  # Retention may have deleted the run, and left its items.
            if not await items.made_from(conn, caller.project_id, [run_id]):
                raise not_found("run", run_id, "A run's id is its trace id; `jurat runs list` shows them.")
        erased = Erasure.of(run_id, Counter())
    return RunErasure(**dict(erased), **dict(await _copies(ctx, caller, [run_id], with_copies)))


async def erase_session(ctx: Context, caller: Caller, key: str, with_copies: bool) -> SessionErasure:
    """What was written about the session may quote a run that has since left it, so that goes too."""
    await derivation.derive_lagging_of(ctx.db, ctx.reader, caller.project_id)
    stored_key = await masking.lookup(ctx, caller.project_id, key)
    async with ctx.db.read() as conn:
        run_ids = await erasure.ever_in_session(conn, caller.project_id, stored_key)
        if not run_ids and await outside.newest(
            conn, caller.project_id, outside.ScoreFilter(session_key=stored_key)
        ):
            hint = "`jurat scores list --session` shows them, and `jurat scores delete` removes one."
            raise not_found("session", key, f"The session has outside scores, and no run. {hint}")
    if not run_ids:
        raise not_found("session", key)
    # The key is a customer's data, so one of its runs stands for it.
    whole = Change(Action.SESSION_ERASED, run_ids[-1], after={"runs": len(run_ids)})
    erased = [await _erase(ctx, caller, run_id) for run_id in run_ids[:-1]]
    erased.append(await _erase(ctx, caller, run_ids[-1], whole))
    copies = await _copies(ctx, caller, run_ids, with_copies)
    return SessionErasure(runs=list(filter(None, erased)), **dict(copies))


async def _erase(ctx: Context, caller: Caller, run_id: str, *also: Change) -> Erasure | None:
    async def record(conn: Connection, removed: Counter[str]) -> None:
        for change in (Change(Action.RUN_ERASED, run_id, after={**+removed}), *also):
            await audit.record(conn, caller.project_id, caller.actor, change)

    if erased := await erase_run(ctx.db, ctx.reader, caller.project_id, run_id, record=record):
        log.info("content erased", project=caller.project.name, run_id=run_id, key_id=caller.actor.actor_id)
    return erased


async def _later_turns(ctx: Context, project_id: str, run_ids: Collection[str]) -> dict[str, bool]:
    """Says of each whether it is erased. A run that began at the same instant counts if it has a history."""
    await derivation.derive_lagging_of(ctx.db, ctx.reader, project_id)
    async with ctx.db.read() as conn:
        found = await erasure.later_turns(conn, project_id, run_ids)
    later = {}
    for run_id, turn in found.items():
        if turn.is_simultaneous and not turn.is_erased:
            loaded = await runs.load_with_content(ctx.db, ctx.reader, project_id, run_id)
            if not (loaded and any(passage.earlier_turn for passage in loaded[1].transcript)):
                continue
        later[run_id] = turn.is_erased
    return later


async def _copies(ctx: Context, caller: Caller, run_ids: Collection[str], erasing: bool) -> WithCopies:
    later = await _later_turns(ctx, caller.project_id, run_ids)
    async with ctx.db.read() as conn:
        found = await items.made_from(conn, caller.project_id, {*run_ids, *later})
    copies = Copies(
        [run_id for run_id, is_erased in later.items() if not is_erased],
        [CopiedItem(*name, versions) for name, versions in found.items()],
    )
    if not erasing:
        return WithCopies(copies_left=copies or None)
    for run_id in copies.later_turns:
        await _erase(ctx, caller, run_id)
    # An item may in turn have been made from a run that answered one.
    seen, answered = {*run_ids, *later}, list[str]()
    pending = list(chunks(seen))
    while pending:
        sources = pending.pop()
        async with ctx.db.write() as conn:
            removed, answering = await erase_made_from(conn, caller.project_id, sources)
            if +removed:
                change = Change(Action.ITEMS_ERASED, min(run_ids), after={**+removed})
                await audit.record(conn, caller.project_id, caller.actor, change)
        for some in chunks(answering - seen):
            pending.append(some)
            async with ctx.db.read() as conn:
                gone = await erasure.erased_among(conn, caller.project_id, some)
            answered += [
                run_id for run_id in some if run_id not in gone and await _erase(ctx, caller, run_id)
            ]
        seen |= answering
    return WithCopies(copies_erased=replace(copies, experiment_runs=tuple(answered)) or None)
