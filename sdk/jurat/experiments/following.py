"""Watching an experiment until it ends: its holds, and the calls that wait for approval."""

import asyncio
import math
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass

from jurat.client import Json
from jurat.errors import Refused
from jurat.experiments.remote import RemoteExperiment
from jurat.text import call_text

_POLL_SECONDS = 0.3
_SLOW_POLL_SECONDS = 2
_APPROVALS_SHOWN = 20
_RELIST_SECONDS = 3
_BATCHED = "The judges' calls are in batches, which may take 24 hours. --detach does not wait for them."


@dataclass(frozen=True)
class WaitLimits:
    """What the runner waits for, once the target has answered every item."""

    for_approvals: bool = True
    """And for batches, which take as long."""
    hold_seconds: float = math.inf


async def follow(
    remote: RemoteExperiment,
    answering: Coroutine[None, None, None],
    limits: WaitLimits,
    tell: Callable[[str], None],
    show_progress: Callable[[Json], None] = lambda progress: None,
) -> Json:
    """Returns the experiment once it has ended, or once the runner is to wait no longer."""
    work = asyncio.create_task(answering)
    approvals, hold, told_of_batch = _Approvals(remote, tell), _Hold(remote.warn), False
    try:
        while True:
            view = await remote.view()
            show_progress(progress := view["progress"])
            await approvals.show_new(progress["awaiting_approval"])
            if view["state"] != "running":
                return view
            if view.get("batch_status") and not told_of_batch:
                tell(_BATCHED)
                told_of_batch = True
            held_too_long = hold.note(view["hold_reason"]) > limits.hold_seconds
            busy = progress["waiting"] or progress["running"] or progress["queued"]
            stalled = (progress["awaiting_approval"] and not busy) or view.get("batch_status")
            if work.done():
                _require_success(work)
                give_up = (stalled and not limits.for_approvals) or (
                    held_too_long and not progress["waiting"]
                )
                # Answers may have been sent since this view was read.
                if give_up and (await remote.view())["progress"] == progress:
                    return view
            await asyncio.sleep(_SLOW_POLL_SECONDS if stalled and limits.for_approvals else _POLL_SECONDS)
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


class _Hold:
    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._reason: str | None = None
        self._since: float | None = None

    def note(self, reason: str | None) -> float:
        """Prints a new reason, and returns for how many seconds a judge has been held without a break."""
        if reason is None:
            self._since = None
            return 0
        if reason != self._reason:
            self._warn(f"{reason} The answers are kept, and Jurat keeps trying.")
        self._reason, self._since = reason, self._since or time.monotonic()
        return time.monotonic() - self._since


class _Approvals:
    def __init__(self, remote: RemoteExperiment, tell: Callable[[str], None]) -> None:
        self._remote, self._tell = remote, tell
        self._shown: set[str] = set()
        self._count, self._relist_at = 0, 0.0

    async def show_new(self, count: int) -> None:
        """Prints new approvals. It also checks now and then when the count has not changed."""
        changed, self._count = count != self._count, count
        if not count or not (changed or time.monotonic() >= self._relist_at):
            return
        self._relist_at = time.monotonic() + _RELIST_SECONDS
        try:
            waiting = await self._remote.waiting_approvals(_APPROVALS_SHOWN)
        except Refused as refused:
            self._relist_at = math.inf
            self._tell(f"Judges await approval, and cannot be listed: {refused}")
            return
        for approval in waiting:
            if (name := approval["approval_id"]) not in self._shown:
                self._shown.add(name)
                self._tell(f"The judge of {approval['subject_ref']} asks to call {call_text(approval)}.")
                self._tell(f"  Decide with `jurat approvals approve {name}`, or reject it.")
