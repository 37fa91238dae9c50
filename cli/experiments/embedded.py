"""A throwaway Jurat for one experiment, on a machine that keeps nothing."""

import asyncio
import os
import sys
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from cli.check_files import CheckFile
from cli.commands.governance import change_budget, change_policy
from cli.experiments.inputs import DatasetFile, EvaluatorFile
from cli.experiments.run import ExperimentPlan
from cli.output import warn
from clients.mcp.config import ToolServerConfig
from clients.models.registry import Models
from engine.evaluators.judge import DEFAULT_PROFILE
from engine.experiments.formatting import counted
from engine.short_names import short_name
from jurat.client import Api
from jurat.errors import CommandError
from server import process
from server.local import local_jurat
from server.settings import Settings

_NEVER_SHARED = ("database_url", "temporal_address", "temporal_api_key", "telemetry_endpoint", "public_url")
_CALL_A_MODEL = ("llm_judge", "classifier")
_MOST_FAULTS_SHOWN = 10
_TEMPORAL_FILES = ("temporal_ca_file", "temporal_cert_file", "temporal_key_file")


@dataclass(frozen=True)
class Permission:
    """The policy and budget that the flags grant. A new Jurat has neither, and a judge needs both."""

    allow: Sequence[str]
    evaluations: int | None
    nanos: int | None


def require_self_contained(plan: ExperimentPlan, permission: Permission) -> None:
    files = [each for each in plan.evaluators if isinstance(each, EvaluatorFile)]
    if not isinstance(plan.dataset, DatasetFile) or any(isinstance(each, dict) for each in plan.evaluators):
        raise CommandError("--embedded starts empty, so give the dataset and the evaluators as files.")
    if isinstance(plan.baseline, str):
        raise CommandError("--embedded starts empty, so give the baseline as a file. --export writes one.")
    judges = [each for each in files if short_name(str(each.written.get("kind"))) in _CALL_A_MODEL]
    if judges and (not permission.allow or permission.evaluations is None):
        raise CommandError(
            f"{judges[0].path} sends content to a model, which costs money. Permit that with "
            "--allow judge_transfer and --evaluations N, and cap the money with --dollars N."
        )
    for judge in judges:
        _require_credentials(judge)


def _require_credentials(judge: EvaluatorFile) -> None:
    """Refuses a judge with no key, before the target spends money on answers that cannot be judged."""
    config, profiles = judge.written.get("config"), Settings.load().profiles
    name = str(config.get("model_profile", DEFAULT_PROFILE)) if isinstance(config, dict) else None
    # Any other fault of the file is named when it is stored.
    if name in profiles and not Models(profiles).is_configured(name):
        raise CommandError(
            f"{judge.path} is a judge, and its model profile {name} has no key. Set ANTHROPIC_API_KEY or "
            "OPENAI_API_KEY, or the profile's api_key."
        )


@asynccontextmanager
async def embedded_jurat(
    plan: ExperimentPlan, permission: Permission, port: int, stop: asyncio.Event
) -> AsyncIterator[Api]:
    """Starts Jurat with the configured models and tools, but no shared database, Temporal or webhook.

    It also serves the plan's Python files. Checks may read content without --allow, which a judge needs.
    """
    with TemporaryDirectory(prefix="jurat-experiment-") as folder:
        configured, faults = Settings.load(), Path(folder, "checks.log")
        servers = dict(configured.tool_servers)
        for file in (each for each in plan.evaluators if isinstance(each, CheckFile)):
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
