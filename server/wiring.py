"""From settings to what the API and the activities work with."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager

from clients.check_pool import CheckPool
from clients.mcp.servers import ToolServers
from clients.models.provider import PROVIDERS
from clients.models.registry import Models
from clients.telemetry import Telemetry
from clients.temporal import Orchestrator
from clients.webhooks import Webhooks
from engine.evaluators.defaults import JudgeDefaults, ProfileModel
from engine.pricing import Prices
from engine.traces.reader import RunReader
from server.metrics import served_metrics
from server.settings import Settings
from services.admission.view import QueueView
from services.admission.worker import admitting
from services.context import Context, WorkerContext
from services.tenancy.key_use import KeyUse
from store.database import Database
from store.evaluators.evaluators import Versions
from store.tenancy.masking_keys import MaskingKeys


def judge_defaults(settings: Settings) -> JudgeDefaults:
    profiles = {
        name: ProfileModel(
            each.model,
            each.priced_as,
            each.price_multiplier,
            each.free,
            each.context_tokens,
            each.provider,
            bool(PROVIDERS[each.provider].batches),
            each.requests_per_minute,
            each.max_concurrent_calls,
        )
        for name, each in settings.profiles.items()
    }
    return JudgeDefaults(profiles, Prices(settings.prices), settings.evaluation_timeout_seconds)


@asynccontextmanager
async def api_context(settings: Settings, db: Database, orchestrator: Orchestrator) -> AsyncIterator[Context]:
    defaults = judge_defaults(settings)
    async with (
        aclosing(ToolServers(settings.tool_servers)) as tools,
        aclosing(CheckPool(settings.check_seconds)) as checks,
        aclosing(KeyUse(db)) as key_use,
        served_metrics(settings, db) as metrics,
    ):
        yield Context(
            db=db,
            options=settings,
            reader=RunReader(defaults.prices, settings.session_attributes, settings.metadata_attributes),
            versions=Versions(db),
            key_use=key_use,
            sign_in=settings.sign_in,
            judge_defaults=defaults,
            orchestrator=orchestrator,
            tools=tools,
            metrics=metrics,
            checks=checks,
            masking_keys=MaskingKeys(db),
            queue=QueueView(db, settings.max_concurrent_model_calls),
        )


@asynccontextmanager
async def worker_resources(settings: Settings, shared: Context) -> AsyncIterator[WorkerContext]:
    async with AsyncExitStack() as stack:
        telemetry = Telemetry(settings.telemetry_endpoint, settings.telemetry_headers)
        stack.push_async_callback(asyncio.to_thread, telemetry.shutdown)
        await stack.enter_async_context(admitting(shared))
        yield WorkerContext(
            **vars(shared),
            models=await stack.enter_async_context(aclosing(Models(settings.profiles))),
            telemetry=telemetry,
            webhooks=await stack.enter_async_context(aclosing(Webhooks(settings.webhooks))),
        )
