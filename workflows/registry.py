"""Every workflow, and the sandbox that they run in."""

from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from workflows.backfill import Backfill
from workflows.checkup import Checkup
from workflows.evaluation import Evaluation
from workflows.experiment import Experiment
from workflows.tick import Tick

WORKFLOWS: list[type] = [
    Checkup,
    Backfill,
    Evaluation,
    Experiment,
    Tick,
]


def sandbox() -> SandboxedWorkflowRunner:
    """The engine and the contracts are pure. Importing them anew would triple each workflow's CPU time."""
    pure = ("engine", "activities", "pydantic", "workflows.steps")
    passed = SandboxRestrictions.default.with_passthrough_modules(*pure)
    return SandboxedWorkflowRunner(restrictions=passed)
