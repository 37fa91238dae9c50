"""Runs the checks of `jurat doctor` with this machine's settings, without going through a server."""

from contextlib import aclosing
from dataclasses import replace

from clients.mcp.servers import ToolServers
from clients.models.registry import Models
from engine.checks import Check, failed, skipped
from jurat.errors import JuratError
from server import temporal
from server.settings import Settings
from server.wiring import judge_defaults
from services.doctor import (
    WORKER_CHECKS,
    CheckupReport,
    CheckupRequest,
    check_bulk_judging,
    check_database,
    check_temporal,
)
from services.tenancy import people
from services.worker_checks import check_judging
from store.database import Database
from store.tenancy import projects

_ALL = ("database", "schema", "temporal", "worker", *WORKER_CHECKS)


async def run_checks(settings: Settings, asked: CheckupRequest) -> list[Check]:
    if settings.url and not (settings.database_url or settings.temporal_address):
        return skipped("Run this where the server's or a worker's settings are.", *_ALL)
    checks = await _check_database(settings, asked) + await _check_temporal(settings, asked)
    checks += await people.check_provider(settings.sign_in)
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
        if not CheckupReport.from_checks(checks).healthy:
            return checks
        async with db.read() as conn:
            every = [project for _, project in await projects.with_organisation_names(conn)]
        checks += await people.check_roles(db, settings.sign_in)
        return checks + await check_bulk_judging(db, asked, every)


async def _check_temporal(settings: Settings, asked: CheckupRequest) -> list[Check]:
    if not settings.temporal_address:
        return skipped("`jurat dev` runs its own.", "temporal", "worker")
    try:
        orchestrator = await temporal.connect(settings, lazy=True)
    except JuratError as error:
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
        return await check_judging(models, judge_defaults(settings), tools, names, asked.call_model)
