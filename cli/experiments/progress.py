"""Showing an experiment's progress: a bar on a terminal, and a line now and then in a log."""

import time
from collections.abc import Coroutine
from functools import partial

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from cli.output import console, say
from jurat.client import Json
from jurat.experiments import following
from jurat.experiments.following import WaitLimits
from jurat.experiments.remote import RemoteExperiment

_LOG_LINE_SECONDS = 60
_LOG_LINE = "Answered {answered:,} and scored {ended:,} of {expected:,}."


async def follow(
    remote: RemoteExperiment, answering: Coroutine[None, None, None], limits: WaitLimits
) -> Json:
    """Returns the experiment once it has ended, or once the command is to wait no longer."""
    terminal, log_line_at = console(stderr=True), time.monotonic() + _LOG_LINE_SECONDS
    columns = (TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())

    def show(progress: Json) -> None:
        nonlocal log_line_at
        for name, bar in counts.items():
            bars.update(bar, completed=progress[name], total=progress["expected"])
        # A log shows no bar, and some CI services end a job that has gone quiet.
        if not terminal.is_terminal and time.monotonic() >= log_line_at:
            log_line_at = time.monotonic() + _LOG_LINE_SECONDS
            say(_LOG_LINE.format_map(progress), stderr=True)

    with Progress(*columns, console=terminal, transient=True, disable=not terminal.is_terminal) as bars:
        counts = {"answered": bars.add_task("Answered"), "ended": bars.add_task("Scored")}
        return await following.follow(remote, answering, limits, partial(say, stderr=True), show)
