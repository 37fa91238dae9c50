"""Every workflow, the interceptor that a worker runs them in, and the sandbox that tests check them in."""

from dataclasses import replace
from datetime import timedelta
from typing import Any

from temporalio import worker, workflow
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from activities.contracts.bulk import advance_backfill, advance_job
from activities.contracts.worker import keep_ticking
from workflows.backfill import BackfillWorkflow
from workflows.batch import BatchWorkflow
from workflows.checkup import CheckupWorkflow
from workflows.evaluation import EvaluationWorkflow
from workflows.experiment import ExperimentWorkflow
from workflows.job import JobWorkflow
from workflows.tick import TickWorkflow
from workflows.webhook_test import WebhookTestWorkflow

WORKFLOWS: list[type] = [
    CheckupWorkflow,
    BackfillWorkflow,
    BatchWorkflow,
    EvaluationWorkflow,
    ExperimentWorkflow,
    JobWorkflow,
    TickWorkflow,
    WebhookTestWorkflow,
]
_LONG_RUNNING = (keep_ticking.__name__, advance_backfill.__name__, advance_job.__name__)


def sandbox() -> SandboxedWorkflowRunner:
    """Makes a sandbox, which refuses a workflow that reads the clock or does I/O."""
    pure = ("engine", "activities", "pydantic")
    passed = SandboxRestrictions.default.with_passthrough_modules(*pure)
    return SandboxedWorkflowRunner(restrictions=passed)


class RareHeartbeats(worker.Interceptor):
    """Gives the activities that run all day a longer heartbeat timeout, so that they send fewer heartbeats.

    The timeout follows a setting, which workflow code cannot read. Replay does not compare timeouts.
    """

    def __init__(self, timeout: timedelta) -> None:
        self._timeout = timeout

    def workflow_interceptor_class(
        self, input: worker.WorkflowInterceptorClassInput
    ) -> type[worker.WorkflowInboundInterceptor]:
        timeout = self._timeout

        class Outbound(worker.WorkflowOutboundInterceptor):
            def start_activity(self, input: worker.StartActivityInput) -> workflow.ActivityHandle[Any]:
                if input.activity in _LONG_RUNNING:
                    input = replace(input, heartbeat_timeout=timeout)
                return super().start_activity(input)

        class Inbound(worker.WorkflowInboundInterceptor):
            def init(self, outbound: worker.WorkflowOutboundInterceptor) -> None:
                super().init(Outbound(outbound))

        return Inbound
