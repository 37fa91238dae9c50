"""Reads the runs of one subject, for a page on which a person judges it."""

from collections.abc import Sequence
from dataclasses import dataclass

from api.console import waterfall
from api.console.forms import catch_problem
from api.console.waterfall import VisibleRun
from engine.access import Caller
from services.context import Context

MAX_RUNS = 30


@dataclass(frozen=True)
class Transcripts:
    readings: list[VisibleRun]
    """The last runs that still exist."""
    run_count: int


async def read(ctx: Context, caller: Caller, run_ids: Sequence[str]) -> Transcripts:
    readings = []
    for run_id in run_ids[-MAX_RUNS:]:
        # A call can still be decided, and a draw skipped, after retention has taken its run.
        with catch_problem():
            readings.append(await waterfall.read(ctx, caller, run_id))
    return Transcripts(readings, len(run_ids))
