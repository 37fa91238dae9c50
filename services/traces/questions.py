"""Reading what the user first asked in each of several runs, to show beside them in a list."""

import asyncio
from collections.abc import Collection
from itertools import accumulate

import structlog
from pydantic import BaseModel

from engine.access import Caller
from engine.policy import ContentKind
from engine.traces import limits
from engine.traces.records import Record
from services.context import Context
from services.tenancy import policy
from services.tenancy.audit import record_export
from store.traces import runs, spans

log = structlog.get_logger(__name__)

MAX_RUNS = 100
_MAX_CHARS = 300
_MAX_BYTES = 8 * limits.MIB
"""How much of the runs' spans one request reads. The smallest runs come first."""


class Questions(BaseModel):
    questions: dict[str, str]
    """By run id, the first 300 characters. A run is absent if it has none that the caller may read."""
    withheld: str | None
    """Why the caller may not read users' messages."""
    too_large: list[str]
    """The runs that were not read, since they hold too much to read with the others."""


async def of_runs(ctx: Context, caller: Caller, run_ids: Collection[str]) -> Questions:
    """Refuses a caller who may read no kind of content."""
    withheld = await policy.withheld_kinds(ctx, caller)
    if reason := withheld.get(ContentKind.MODEL_TRANSCRIPT):
        return Questions(questions={}, withheld=reason, too_large=[])
    async with ctx.db.read() as conn:
        sizes = await runs.record_sizes(conn, caller.project_id, [each.lower() for each in run_ids])
        held = sorted((row for row in sizes.values() if not row.content_erased), key=lambda r: r.record_bytes)
        fitting = sum(total <= _MAX_BYTES for total in accumulate(row.record_bytes for row in held))
        names = {row.id: row.run_id for row in held[:fitting]}
        records = await spans.get_records(conn, names)

    def question(run_id: str, own: list[Record]) -> str | None:
        try:
            asked = ctx.reader.read_content(own).task
        except Exception as error:  # One trace must not take the list of all others with it.
            log.error("run unreadable", run_id=run_id, exc_info=error)
            return None
        return asked.text[:_MAX_CHARS] if asked and withheld.keys().isdisjoint(asked.kinds) else None

    read = await asyncio.to_thread(
        lambda: {name: question(name, records[key]) for key, name in names.items()}
    )
    if found := {run_id: text for run_id, text in read.items() if text}:
        await record_export(ctx, caller, "questions")
    return Questions(questions=found, withheld=None, too_large=[row.run_id for row in held[fitting:]])
