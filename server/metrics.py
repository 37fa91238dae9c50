"""Serving metrics, on a port of their own: nothing on the API's is open without a key."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager

import structlog
from prometheus_client import Metric, start_http_server
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from clients.metrics import Metrics
from engine.admission.tickets import Stage
from engine.evaluations.outcomes import UNFINISHED
from engine.sampling.backlog import EntryState
from jurat.errors import JuratError
from server.settings import Settings
from store import health
from store.database import Database, StoreUnavailable, now
from store.evaluations import unfinished
from store.evaluations.unfinished import CountAndOldest, Workload

log = structlog.get_logger(__name__)

_PATIENCE_SECONDS = 3


@asynccontextmanager
async def served_metrics(settings: Settings, db: Database) -> AsyncIterator[Metrics]:
    """With no port set they are counted, but not served."""
    metrics, host = Metrics(), settings.metrics_host
    if settings.metrics_port is None:
        yield metrics
        return
    metrics.registry.register(_Workload(db, asyncio.get_running_loop()))
    try:
        server, _ = start_http_server(settings.metrics_port, host, metrics.registry)
    except OSError as error:
        raise JuratError(
            f"Cannot serve metrics on {host}, port {settings.metrics_port}: {error.strerror}. "
            "Give each process on a machine its own JURAT_METRICS_PORT."
        ) from None
    log.info("serving metrics", host=host, port=server.server_port)
    try:
        yield metrics
    finally:
        await asyncio.to_thread(server.shutdown)
        server.server_close()


class _Workload(Collector):
    """Asks the database at each scrape, from the scrape's own thread."""

    def __init__(self, db: Database, loop: asyncio.AbstractEventLoop) -> None:
        self._db, self._loop = db, loop

    def collect(self) -> Iterator[Metric]:
        found, is_up = asyncio.run_coroutine_threadsafe(self._read(), self._loop).result()
        yield GaugeMetricFamily(
            "jurat_database_up", "1 if the database answers and takes writes.", int(is_up)
        )
        if found is None:
            return
        states = {state.value: found.unfinished.get(state) for state in UNFINISHED}
        yield from _queue_gauges(
            "jurat_unfinished_evaluations", "jurat_oldest_unfinished_seconds", "state", states
        )
        waiting = (EntryState.WAITING, EntryState.OVER_BUDGET)
        lanes = {state.value: found.rule_backlog.get(state) for state in waiting}
        yield from _queue_gauges("jurat_rule_backlog", "jurat_rule_backlog_oldest_seconds", "lane", lanes)
        stages = {stage.value: found.tickets.get(stage) for stage in Stage}
        yield from _queue_gauges("jurat_queue_evaluations", "jurat_queue_oldest_seconds", "stage", stages)
        yield GaugeMetricFamily("jurat_backfill_runs_left", "Of running backfills.", found.backfill_runs_left)
        yield GaugeMetricFamily(
            "jurat_paused_projects", "Whose bulk judging is paused.", found.paused_projects
        )

    async def _read(self) -> tuple[Workload | None, bool]:
        """The workload, if it can be read, and whether the database also takes writes."""
        found = None
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                async with self._db.read() as conn:
                    found = await unfinished.read(conn)
                await health.require_writable(self._db)
        except (StoreUnavailable, TimeoutError):
            return found, False
        return found, True


def _queue_gauges(
    count_name: str, age_name: str, label: str, queues: Mapping[str, CountAndOldest | None]
) -> list[Metric]:
    counts = GaugeMetricFamily(count_name, "How many, of every project.", labels=[label])
    ages = GaugeMetricFamily(age_name, "The oldest one's age.", labels=[label])
    at = now()
    for value, queue in queues.items():
        count, oldest = queue or (0, at)
        counts.add_metric([value], count)
        ages.add_metric([value], (at - oldest).total_seconds())
    return [counts, ages]
