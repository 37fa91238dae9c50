"""Taking traces in, from an exporter or a file, and deriving their runs afresh."""

import asyncio
from dataclasses import dataclass
from datetime import timedelta

from engine.access import Caller
from engine.experiments.experiment import TARGET_KEY_PREFIX
from engine.masking.records import mask_records
from engine.traces import losses
from engine.traces.records import Batch, Rejection, Signal, TooLarge, UnreadableTraces
from engine.traces.wire.files import decode_upload
from services import masking
from services.context import Context
from services.paging import Paging, Serial, cursor_at
from services.problems import Problem
from services.scores import imported
from store.experiments import strays
from store.traces import runs
from store.traces.ingestion import Ingested, ingest
from store.traces.spans import Settling

_REJECTIONS_SHOWN = 20


@dataclass(frozen=True)
class ImportedTraces:
    run_ids: list[str]
    spans: int
    log_records: int
    new_records: int
    rejected: int
    rejections: list[Rejection]
    """The first few."""
    scores: int
    """How many of the file's scores are now stored as outside scores, whether or not they were before."""
    warnings: list[str]


@dataclass(frozen=True)
class Reprocessed:
    runs: int
    next_cursor: str | None


async def receive(ctx: Context, caller: Caller, batch: Batch) -> list[Rejection]:
    """Stores a batch of spans and logs. Returns what was rejected, once all the rest is committed."""
    options = ctx.options
    settling = Settling(
        timedelta(seconds=options.settle_seconds), timedelta(seconds=options.rootless_settle_seconds)
    )
    of_target = set[str]()
    if caller.key_name.startswith(TARGET_KEY_PREFIX):
        of_target = {record.run_id for record in batch.records}
        async with ctx.db.read() as conn:
            of_target -= await strays.not_its_own(conn, caller.project_id, caller.key_id, of_target)
    ingested = await _store(ctx, caller, batch, settling)
    if of_target:
        async with ctx.db.write() as conn:
            await strays.note_sender(conn, caller.project_id, caller.key_id, of_target)
    rejections = batch.rejections + ingested.rejections
    ctx.metrics.records.labels("stored").inc(ingested.new_records)
    ctx.metrics.records.labels("rejected").inc(len(rejections))
    return rejections


async def import_file(ctx: Context, caller: Caller, data: bytes, settle: bool = True) -> ImportedTraces:
    """Imports a trace file. Its runs settle at once, unless `settle` is off because more is to come."""
    try:
        converted = await asyncio.to_thread(decode_upload, data)
    except UnreadableTraces as error:
        raise unreadable("file", error) from None
    batch = converted.batch
    wait = timedelta(seconds=0 if settle else ctx.options.rootless_settle_seconds)
    ingested = await _store(ctx, caller, batch, Settling(wait, wait))
    stored_scores, refused = await imported.store_all(ctx, caller, converted.scores())
    # Refused scores come first, so that a missing scope is among the few rejections that are shown.
    rejections = refused + batch.rejections + ingested.rejections
    kept = [record for record in batch.records if not losses.is_placeholder(record)]
    span_count = sum(record.signal is Signal.TRACES for record in kept)
    return ImportedTraces(
        run_ids=list(dict.fromkeys(record.run_id for record in batch.records)),
        spans=span_count,
        log_records=len(kept) - span_count,
        new_records=ingested.new_records,
        rejected=len(rejections),
        rejections=rejections[:_REJECTIONS_SHOWN],
        scores=stored_scores,
        warnings=converted.warnings(),
    )


async def _store(ctx: Context, caller: Caller, batch: Batch, settling: Settling) -> Ingested:
    records, masker = batch.records, await masking.masker_for(ctx, caller.project_id)
    if masker.is_on:
        records = await asyncio.to_thread(mask_records, masker, records)
    return await ingest(ctx.db, ctx.reader, caller.project_id, records + batch.lost, settling)


async def reprocess(ctx: Context, caller: Caller, cursor: str | None) -> Reprocessed:
    """Derives one page of runs again from their stored spans. Results are left alone."""
    keys = await runs.reprocess(
        ctx.db, ctx.reader, caller.project_id, Paging(cursor=cursor).after(Serial) or 0
    )
    return Reprocessed(len(keys), cursor_at(keys[-1]) if keys else None)


def unreadable(noun: str, error: UnreadableTraces) -> Problem:
    if isinstance(error, TooLarge):
        return Problem(413, "request_too_large", f"The {noun} is too large: {error}. Send it in parts.")
    return Problem(400, "unreadable_traces", f"The {noun} cannot be read: {error}.")
