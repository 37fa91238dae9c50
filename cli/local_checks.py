"""What `jurat doctor` does when no server answers it."""

import asyncio
from dataclasses import asdict

from clients.logs import configure_logs
from engine.checks import Check, failed, skipped
from jurat.client import Json
from jurat.errors import JuratError, Refused
from server.doctor import run_checks
from server.settings import Settings
from services.doctor import CheckupRequest


def check_from_here(server_error: JuratError, asked: Json) -> list[Json]:
    configure_logs("critical")
    try:
        settings = Settings.load()
        checks = _check_server(server_error, settings) + asyncio.run(
            run_checks(settings, CheckupRequest(**asked))
        )
    except JuratError as error:
        checks = [failed("settings", str(error), "Correct that, and run this again.")]
    return [asdict(check) for check in checks]


def _check_server(error: JuratError, settings: Settings) -> list[Check]:
    if settings.temporal_address and settings.database_url and not settings.url:
        return skipped("Set JURAT_URL and JURAT_API_KEY to check it too.", "server")
    if isinstance(error, Refused) and error.code == "store_unavailable":
        remedy = "Start the database, or correct the server's JURAT_DATABASE_URL."
        return [failed("server", "It runs, but cannot use its database.", remedy)]
    detail, _, remedy = (error.problem["detail"] if isinstance(error, Refused) else str(error)).partition(
        ". "
    )
    return [failed("server", f"{detail.rstrip('.')}.", remedy or "Read the server's log.")]
