"""Pinning a new experiment's simulator. It refuses one that could not speak, before any item is asked."""

from dataclasses import asdict

from engine.access import Caller
from engine.checks import CheckStatus
from engine.datasets.versions import DatasetVersion
from engine.evaluations.outcomes import ErrorType
from engine.evaluations.reasons import reason_for
from engine.evaluators.simulator import EXAMPLE_FILE
from engine.evaluators.versions import Version, VersionRef
from engine.experiments.experiment import PinnedEvaluator
from engine.policy import Boundary
from engine.validation import Invalid
from services import doctor
from services.context import Context
from services.evaluators import evaluators
from services.experiments import datasets
from services.problems import Problem
from store.database import now
from store.tenancy import budgets, policies

_REMEDY = f"Save these lines as customer.yaml, and give --simulator customer.yaml:\n{EXAMPLE_FILE}"


async def pin_simulator(
    ctx: Context, caller: Caller, dataset: DatasetVersion, ref: VersionRef | None
) -> PinnedEvaluator | None:
    """Returns None if no item needs one, so that a simulator which never spoke parts no baselines."""
    version = await evaluators.find_version(ctx, caller, ref.evaluator_id, ref.version) if ref else None
    if version and not version.config.plays_user:
        raise Invalid("simulator", f"{version} is not of the kind simulated_user. {_REMEDY}")
    items = await datasets.all_items(ctx, dataset) if dataset.conversation_digest else []
    if (needy := next((item for item in items if item.simulated_user), None)) is None:
        return None
    if version is None:
        raise Invalid(
            "simulator", f"The item {needy.id} has a simulated_user, and nothing plays it. {_REMEDY}"
        )
    await _require_usable(ctx, caller, version)
    return PinnedEvaluator(version.evaluator_id, version.version, version.digest, None, reads_run=False)


async def _require_usable(ctx: Context, caller: Caller, version: Version) -> None:
    cannot = f"The simulator {version} cannot speak."
    async with ctx.db.read() as conn:
        policy = await policies.get(conn, caller.project_id)
        allowance = await budgets.allowance(conn, caller.project_id, now().date())
    if refusal := policy.refusal(version.config.content_kinds, Boundary.JUDGE_TRANSFER):
        raise Problem(403, "content_withheld", f"{cannot} {refusal.explain()}", None, **asdict(refusal))
    if over := allowance.lasting_refusal(1, version.definition.least_call_nanos):
        detail = f"{cannot} {reason_for(over)}"
        raise Problem(429, "over_budget", detail, limit=over.limit, budget_of=over.budget_of)
    check = await doctor.check_profile(ctx.orchestrator, version.judge.model_profile)
    if check and check.status is not CheckStatus.OK:
        raise Problem(400, ErrorType.JUDGE_NOT_CONFIGURED, f"{cannot} {check.detail} {check.remedy}")
