"""From settings to what the API and the activities work with."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager

from activities.resources import Resources
from api.context import Context
from cli.settings.server import Settings
from clients.models import Models
from clients.orchestrator import Orchestrator
from clients.telemetry import Telemetry
from clients.tools import ToolServers
from clients.webhooks import Webhooks
from engine.evaluators.resolving import JudgeDefaults, ProfileModel
from engine.pricing import Prices
from engine.traces.reader import RunReader
from store.database import Database
from store.evaluators import Versions


@asynccontextmanager
async def api_context(settings: Settings, db: Database, orchestrator: Orchestrator) -> AsyncIterator[Context]:
    prices = Prices(settings.prices)
    profiles = {name: ProfileModel(each.model, each.priced_as) for name, each in settings.profiles.items()}
    async with aclosing(ToolServers(settings.tool_servers)) as tools:
        yield Context(
            db=db,
            options=settings,
            reader=RunReader(prices, settings.session_attributes, settings.metadata_attributes),
            versions=Versions(db),
            judge_defaults=JudgeDefaults(profiles, prices, settings.evaluation_timeout_seconds),
            orchestrator=orchestrator,
            tools=tools,
        )


@asynccontextmanager
async def worker_resources(settings: Settings, shared: Context) -> AsyncIterator[Resources]:
    async with AsyncExitStack() as stack:
        telemetry = Telemetry(settings.telemetry_endpoint, settings.telemetry_headers)
        stack.push_async_callback(asyncio.to_thread, telemetry.shutdown)
        yield Resources(
            **vars(shared),
            models=await stack.enter_async_context(aclosing(Models(settings.profiles))),
            telemetry=telemetry,
            webhooks=await stack.enter_async_context(aclosing(Webhooks(settings.webhooks))),
        )
