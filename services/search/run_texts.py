"""Reads runs' text from their spans, for the indexer and for a search."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import TypeVar

import structlog

from engine.search import texts
from engine.search.texts import Text
from engine.traces import limits
from engine.traces.records import Record
from services.context import Context
from store.database import Row
from store.traces import spans

log = structlog.get_logger(__name__)

Result = TypeVar("Result")


async def read_runs(
    ctx: Context, runs: Sequence[Row], use: Callable[[int, list[Text]], Result]
) -> dict[int, Result]:
    """Returns, by `runs.id`, what `use` makes of each run's key and text. It leaves out erased runs.

    A row has a run's `id`, `run_id`, `record_bytes` and `content_erased`.
    """
    run_ids = {run.id: run.run_id for run in runs if not run.content_erased}

    def texts_in(key: int, records: list[Record]) -> list[Text]:
        try:
            return texts.of_run(ctx.reader.read_content(records))
        except Exception as error:
            # One trace must not stop the search of all others. `jurat traces reprocess` tries it again.
            log.error("run unreadable", run_id=run_ids[key], exc_info=error)
            return []

    is_large = sum(run.record_bytes for run in runs) > limits.REQUEST_BYTES
    async with ctx.db.large_read if is_large else nullcontext():
        async with ctx.db.read() as conn:
            stored = await spans.get_records(conn, run_ids)
        return await asyncio.to_thread(lambda: {key: use(key, texts_in(key, stored[key])) for key in stored})
