"""A throwaway Jurat for one command or test run, on a machine that keeps nothing."""

import asyncio
import json
import os
import sys
import threading
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from cli.commands.governance import change_budget, change_policy
from cli.output import warn
from clients.mcp.config import ToolServerConfig
from clients.models.registry import Models
from engine.plurals import counted
from jurat.checks.files import CheckFile
from jurat.client import Api
from jurat.errors import JuratError
from jurat.experiments.lifecycle import ExperimentPlan
from jurat.experiments.permissions import require_model_access
from server import process
from server.local import local_jurat
from server.settings import Settings

_NEVER_SHARED = ("database_url", "temporal_address", "temporal_api_key", "telemetry_endpoint", "public_url")
_PERMIT = "Permit that with --allow judge_transfer and --evaluations N, and cap the money with --dollars N."
_MOST_FAULTS_SHOWN = 10
_TEMPORAL_FILES = ("temporal_ca_file", "temporal_cert_file", "temporal_key_file")


@dataclass(frozen=True)
class Permission:
    """The policy and budget that the flags grant. A new Jurat has neither, and a judge needs both."""

    allow: Sequence[str]
    evaluations: int | None
    nanos: int | None

    @property
    def is_given(self) -> bool:
        return bool(self.allow) and self.evaluations is not None


def require_self_contained(plan: ExperimentPlan, permission: Permission) -> None:
    if isinstance(plan.dataset, str) or any(isinstance(each, dict) for each in plan.versions_used):
        raise JuratError("--embedded starts empty, so give the dataset and the evaluators as files.")
    if isinstance(plan.baseline, str):
        raise JuratError("--embedded starts empty, so give the baseline as a file. --export writes one.")
    require_model_access(plan.versions_used, None if permission.is_given else _PERMIT, _keyless_profiles)


def _keyless_profiles() -> list[str]:
    models = Models(profiles := Settings.load().profiles)
    return [name for name in profiles if not models.is_configured(name)]


async def serve_until_told(
    checks: Sequence[CheckFile], permission: Permission, port: int, stop: asyncio.Event
) -> None:
    """Prints its address, and runs until its input gives a line or ends, as it does if the caller dies."""
    loop = asyncio.get_running_loop()

    def wait_for_input() -> None:
        with suppress(OSError):
            os.read(0, 1)
        with suppress(RuntimeError):  # A signal has already ended the loop.
            loop.call_soon_threadsafe(stop.set)

    async with embedded_jurat(checks, permission, port, stop) as api:
        address = {"url": api.url, "key": api.key, "may_judge": permission.is_given}
        print(json.dumps(address | {"keyless_profiles": _keyless_profiles()}), flush=True)
        threading.Thread(target=wait_for_input, daemon=True).start()
        await stop.wait()


@asynccontextmanager
async def embedded_jurat(
    checks: Sequence[CheckFile], permission: Permission, port: int, stop: asyncio.Event
) -> AsyncIterator[Api]:
    """Starts Jurat with the configured models and tools, but no shared database, Temporal or webhook.

    It also serves the Python files in `checks`. Checks may read content without --allow, which a judge needs.
    """
    with TemporaryDirectory(prefix="jurat-experiment-") as folder:
        configured, faults = Settings.load(), Path(folder, "checks.log")
        servers = dict(configured.tool_servers)
        for file in checks:
            names = (
                f"{file.server_name}-{number}" if number > 1 else file.server_name for number in count(1)
            )
            servers[next(name for name in names if name not in servers)] = _server_of(file, faults)
        own = {"data_dir": Path(folder), "webhooks": {}, "temporal_tls": False, "tool_servers": servers}
        settings = configured.model_copy(update=own | dict.fromkeys(_NEVER_SHARED + _TEMPORAL_FILES))
        async with local_jurat(settings, process.listen("127.0.0.1", port), stop) as jurat:
            api = Api(jurat.url, jurat.key)
            await asyncio.to_thread(change_policy, api, list(permission.allow or ["judge_transfer"]), [])
            if permission.evaluations is not None:
                await asyncio.to_thread(change_budget, api, permission.evaluations, permission.nanos, False)
            yield api
        await asyncio.to_thread(_mention_faults, faults)


def _server_of(file: CheckFile, faults: Path) -> ToolServerConfig:
    """The user's own code runs on their own machine, so it gets their whole environment."""
    options = ["--log", str(faults), *(["--python", file.python] if file.python else [])]
    command = [sys.executable, "-P", "-m", "cli.main", "checks", "serve", str(file.path), *options]
    return ToolServerConfig.model_validate({"command": command, "env": dict(os.environ)})


def _mention_faults(faults: Path) -> None:
    lines = faults.read_text(encoding="utf-8").splitlines() if faults.exists() else []
    for line, times in Counter(lines).most_common(_MOST_FAULTS_SHOWN):
        warn(f"{line} ({counted(times, 'call')})")
