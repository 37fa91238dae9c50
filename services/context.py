"""The database, clients and settings that every use case is given."""

from collections import OrderedDict
from dataclasses import dataclass, field

from clients.check_pool import CheckPool
from clients.identity_provider import SignInConfig
from clients.mcp.servers import ToolServers
from clients.metrics import Metrics
from clients.models.registry import Models
from clients.telemetry import Telemetry
from clients.temporal import Orchestrator
from clients.webhooks import Webhooks
from engine.evaluations.evaluation import Evaluation
from engine.evaluations.identity import Execution
from engine.evaluators.defaults import JudgeDefaults
from engine.monitoring.monitors import OlderPart
from engine.options import Options
from engine.traces.reader import RunReader
from services.admission.view import QueueView
from services.tenancy.key_use import KeyUse
from store.database import Database
from store.evaluators.evaluators import Versions
from store.tenancy.masking_keys import MaskingKeys


@dataclass(frozen=True)
class Context:
    db: Database
    options: Options
    reader: RunReader
    versions: Versions
    key_use: KeyUse
    sign_in: SignInConfig | None
    judge_defaults: JudgeDefaults
    orchestrator: Orchestrator
    tools: ToolServers
    metrics: Metrics
    checks: CheckPool
    masking_keys: MaskingKeys
    queue: QueueView


@dataclass(frozen=True)
class WorkerContext(Context):
    """A worker's context. Only workers call models, export telemetry and send webhooks."""

    models: Models
    telemetry: Telemetry
    webhooks: Webhooks
    older_parts: dict[tuple[str, str], OlderPart] = field(default_factory=dict)
    """By project and monitor. See `services.monitoring.recent_windows`."""
    last_loaded: OrderedDict[Execution, Evaluation] = field(default_factory=OrderedDict)
    """The rows of the latest executions, as their earlier steps read them. See `load_running`."""
