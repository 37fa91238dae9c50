"""Serving metrics, on a port of their own: nothing on the API's is open without a key."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from datetime import datetime

import structlog
from prometheus_client import Metric, start_http_server
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from cli.errors import CommandError
from cli.settings.server import Settings
from clients.metrics import Metrics
from engine.evaluations.outcomes import UNFINISHED, State
from store import workload
from store.database import Database, StoreUnavailable, now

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
        raise CommandError(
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
        try:
            found = asyncio.run_coroutine_threadsafe(self._read(), self._loop).result()
        except (StoreUnavailable, TimeoutError):
            found = None
        yield GaugeMetricFamily("jurat_database_up", "1 if the database answered.", int(found is not None))
        if found is None:
            return
        counts = GaugeMetricFamily("jurat_unfinished_evaluations", "Of every project.", labels=["state"])
        ages = GaugeMetricFamily("jurat_oldest_unfinished_seconds", "The oldest one's age.", labels=["state"])
        at = now()
        for state in UNFINISHED:
            count, oldest = found.get(state, (0, at))
            counts.add_metric([state], count)
            ages.add_metric([state], (at - oldest).total_seconds())
        yield from (counts, ages)

    async def _read(self) -> dict[State, tuple[int, datetime]]:
        async with asyncio.timeout(_PATIENCE_SECONDS), self._db.read() as conn:
            return await workload.unfinished(conn)
