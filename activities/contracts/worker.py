"""The activities that belong to no evaluation, and what workflows and workers agree on for all of them."""

from dataclasses import dataclass
from datetime import timedelta

from temporalio import activity

from engine.checks import Check
from engine.monitoring.events import WebhookTest

HEARTBEAT_SECONDS = 3
"""Also how soon a cancellation reaches an activity. Each heartbeat is a write to Temporal's database."""
HEARTBEAT_TIMEOUT = timedelta(seconds=10)
"""How soon a dead worker's activity starts elsewhere. Shorter, and a busy worker would pay twice."""
LOCAL_TIMEOUT = timedelta(seconds=3)
"""How long a local activity may hold its workflow task, before it is run as an ordinary one."""
CHECKUP_TIMEOUT = timedelta(seconds=60)
WEBHOOK_TEST_TIMEOUT = timedelta(seconds=75)
"""A little over the longest timeout that a webhook may have."""


def model_queue(task_queue: str) -> str:
    """Names the model calls' own task queue, which keeps their limit from holding up other activities."""
    return f"{task_queue}-model"


@dataclass(frozen=True)
class CheckupInput:
    project_id: str | None
    """The project whose tool servers to check. None checks every project's."""
    call_model: bool = False
    only_profile: str | None = None
    """Check this model profile, and nothing else."""


@dataclass(frozen=True)
class WebhookTestInput:
    project_id: str
    webhook: str | None
    """None tests each of the project's webhooks."""


@activity.defn
async def send_test_messages(params: WebhookTestInput) -> list[WebhookTest]:
    """Sends from a worker, as real messages are. It may be the only process that holds the URLs."""
    raise NotImplementedError


@activity.defn
async def examine_worker(params: CheckupInput) -> list[Check]:
    """Checks a worker's set-up. It may be the only process that holds the models' keys."""
    raise NotImplementedError


@activity.defn
async def keep_ticking(seconds: float) -> None:
    """Runs every periodic task once a tick, for this long."""
    raise NotImplementedError
