"""`jurat doctor` where no server answers it: the same checks, by the settings of this machine."""

import asyncio
from contextlib import aclosing
from dataclasses import asdict, replace

from activities.checkup import examine_judging
from api.services.checkup import (
    WORKER_CHECKS,
    CheckupRequest,
    Report,
    check_bulk_judging,
    check_database,
    check_temporal,
)
from cli.client import Json, Refused
from cli.errors import CommandError
from cli.server import temporal
from cli.server.wiring import judge_defaults
from cli.settings.server import Settings
from clients.logs import configure_logs
from clients.models import Models
from clients.tools import ToolServers
from engine.checks import Check, failed, skipped
from store import projects
from store.database import Database

_ALL = ("database", "schema", "temporal", "worker", *WORKER_CHECKS)


def examine_from_here(server_error: CommandError, asked: Json) -> list[Json]:
    configure_logs("critical")
    try:
        settings = Settings.load()
        checks = _check_server(server_error, settings) + asyncio.run(
            examine(settings, CheckupRequest(**asked))
        )
    except CommandError as error:
        checks = [failed("settings", str(error), "Correct that, and run this again.")]
    return [asdict(check) for check in checks]


def _check_server(error: CommandError, settings: Settings) -> list[Check]:
    if settings.temporal_address and settings.database_url and not settings.url:
        return skipped("Set JURAT_URL and JURAT_API_KEY to check it too.", "server")
    if isinstance(error, Refused) and error.code == "store_unavailable":
        remedy = "Start the database, or correct the server's JURAT_DATABASE_URL."
        return [failed("server", "It runs, but cannot use its database.", remedy)]
    detail, _, remedy = (error.problem["detail"] if isinstance(error, Refused) else str(error)).partition(
        ". "
    )
    return [failed("server", f"{detail.rstrip('.')}.", remedy or "Read the server's log.")]


async def examine(settings: Settings, asked: CheckupRequest) -> list[Check]:
    if settings.url and not (settings.database_url or settings.temporal_address):
        return skipped("Run this where the server's or a worker's settings are.", *_ALL)
    checks = await _check_database(settings, asked) + await _check_temporal(settings, asked)
    if any(check.name in WORKER_CHECKS for check in checks):
        return checks
    own = await _check_judging(settings, asked)
    return checks + [replace(check, detail=f"By the settings here: {check.detail}") for check in own]


async def _check_database(settings: Settings, asked: CheckupRequest) -> list[Check]:
    if not settings.database_url and not (settings.data_dir / "jurat.db").exists():
        return skipped(f"There is none yet in {settings.data_dir}.", "database", "schema")
    try:
        db = Database(settings.database)
    except ValueError as error:
        return [failed("database", "JURAT_DATABASE_URL does not name a database.", str(error))]
    async with aclosing(db):
        checks = await check_database(db)
        if not Report.of(checks).healthy:
            return checks
        async with db.read() as conn:
            every = [project for _, project in await projects.with_organisation_names(conn)]
        return checks + await check_bulk_judging(db, asked, every)


async def _check_temporal(settings: Settings, asked: CheckupRequest) -> list[Check]:
    if not settings.temporal_address:
        return skipped("`jurat dev` runs its own.", "temporal", "worker")
    try:
        orchestrator = await temporal.connect(settings, lazy=True)
    except CommandError as error:
        return [failed("temporal", "Its settings cannot be used.", str(error))]
    return await check_temporal(orchestrator, asked)


async def _check_judging(settings: Settings, asked: CheckupRequest) -> list[Check]:
    names = [
        "default",
        *(name for config in settings.tool_servers.values() for name in config.projects or ()),
    ]
    async with (
        aclosing(Models(settings.profiles)) as models,
        aclosing(ToolServers(settings.tool_servers)) as tools,
    ):
        return await examine_judging(models, judge_defaults(settings), tools, names, asked.call_model)
