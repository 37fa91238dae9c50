"""Watching an experiment until it ends: a progress bar, and the calls that wait for approval."""

import asyncio
import math
import time
from collections.abc import Coroutine
from contextlib import suppress

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from cli.client import Json, Refused
from cli.evaluation_output import call_text
from cli.experiments.remote import Remote
from cli.output import console, say

_POLL_SECONDS = 0.3
_SLOW_POLL_SECONDS = 2
_APPROVALS_SHOWN = 20
_RELIST_SECONDS = 3
_LOG_LINE_SECONDS = 60
_LOG_LINE = "Answered {answered:,} and scored {ended:,} of {expected:,}."


async def follow(remote: Remote, answering: Coroutine[None, None, None], detach: bool) -> Json:
    """The experiment once it has ended or, with `detach`, once only approvals hold it up."""
    work = asyncio.create_task(answering)
    terminal = console(stderr=True)
    columns = (TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    approvals, log_line_at = _Approvals(remote), time.monotonic() + _LOG_LINE_SECONDS
    try:
        with Progress(*columns, console=terminal, transient=True, disable=not terminal.is_terminal) as bars:
            counts = {"answered": bars.add_task("Answered"), "ended": bars.add_task("Scored")}
            while True:
                view = await remote.view()
                progress = view["progress"]
                for name, bar in counts.items():
                    bars.update(bar, completed=progress[name], total=progress["expected"])
                # A log shows no bar, and some CI services end a job that has gone quiet.
                if not terminal.is_terminal and time.monotonic() >= log_line_at:
                    log_line_at = time.monotonic() + _LOG_LINE_SECONDS
                    say(_LOG_LINE.format_map(progress), stderr=True)
                await approvals.show_new(progress["awaiting_approval"])
                if view["state"] != "running":
                    return view
                stalled = progress["awaiting_approval"] and not (progress["waiting"] or progress["running"])
                if work.done():
                    _require_success(work)
                    # Answers may have been sent since this view was read.
                    if detach and stalled and (await remote.view())["progress"] == progress:
                        return view
                await asyncio.sleep(_SLOW_POLL_SECONDS if stalled and not detach else _POLL_SECONDS)
    finally:
        if not work.done():
            work.cancel()
        with suppress(Exception, asyncio.CancelledError):
            await work


def _require_success(work: asyncio.Task[None]) -> None:
    try:
        work.result()
    except Refused as refused:
        if refused.code != "experiment_ended":
            raise


class _Approvals:
    def __init__(self, remote: Remote) -> None:
        self._remote = remote
        self._shown: set[str] = set()
        self._count, self._relist_at = 0, 0.0

    async def show_new(self, count: int) -> None:
        """The count alone would miss a judge that, once approved, asks again between two looks."""
        changed, self._count = count != self._count, count
        if not count or not (changed or time.monotonic() >= self._relist_at):
            return
        self._relist_at = time.monotonic() + _RELIST_SECONDS
        try:
            waiting = await self._remote.waiting_approvals(_APPROVALS_SHOWN)
        except Refused as refused:
            self._relist_at = math.inf
            say(f"Judges await approval, and cannot be listed: {refused}", stderr=True)
            return
        for approval in waiting:
            if (name := approval["approval_id"]) not in self._shown:
                self._shown.add(name)
                say(
                    f"The judge of {approval['subject_ref']} asks to call {call_text(approval)}.", stderr=True
                )
                say(f"  Decide with `jurat approvals approve {name}`, or reject it.", stderr=True)
