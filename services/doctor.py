"""The checks of `jurat doctor`. When no server answers, the command calls some of them directly."""

import asyncio
import secrets
from collections.abc import Iterable
from datetime import timedelta

from pydantic import BaseModel, Field
from temporalio.client import WorkflowFailureError, WorkflowHandle
from temporalio.service import RPCError, RPCStatusCode

from activities.contracts.worker import CHECKUP_TIMEOUT, CheckupInput
from clients.temporal import Orchestrator, TemporalUnavailable, translate_errors
from engine.access import Caller, Project
from engine.budget import Allowance
from engine.checks import Check, CheckStatus, failed, ok, skipped, warning
from engine.evaluations.identity import SEARCH_ATTRIBUTES
from engine.evaluations.outcomes import ErrorType, Failed
from engine.evaluations.reasons import how_to_raise, reason_for
from engine.policy import Boundary
from engine.sampling.flow import NEEDS_REPAIR, format_time
from engine.validation import Strict
from services.context import Context
from services.tenancy import people, shortfalls
from services.tenancy.budget import warning_for
from services.tenancy.shortfalls import Shortfall
from store import health, schema
from store.database import Database, StoreUnavailable, now
from store.evaluations import batches, lists
from store.evaluations.lists import EvaluationFilter
from store.sampling import flow
from store.tenancy import budgets, policies

WORKER_CHECKS = ("judge", "prices", "tool servers")
_BULK = "bulk judging"
_REFUSAL_REMEDIES = {
    Failed(ErrorType.CREDENTIALS_REFUSED): "Correct its key or model name, restart the workers, and confirm "
    "with --call-model.",
    Failed(ErrorType.SPEND_LIMIT): reason_for(Failed(ErrorType.SPEND_LIMIT)),
    Failed(ErrorType.NO_CREDIT): reason_for(Failed(ErrorType.NO_CREDIT)),
}
_RECENT_EVALUATIONS = 200


class CheckupRequest(Strict):
    wait_seconds: float = Field(10, ge=1, le=60)
    """How long to wait for a worker to respond."""
    call_model: bool = False
    """Make one call of a few tokens to each profile's model. No budget counts it."""


class CheckupReport(BaseModel):
    healthy: bool
    checks: list[Check]

    @classmethod
    def from_checks(cls, checks: list[Check]) -> "CheckupReport":
        return cls(healthy=all(check.status is not CheckStatus.FAILED for check in checks), checks=checks)


async def run(ctx: Context, caller: Caller, request: CheckupRequest) -> CheckupReport:
    checks = await check_database(ctx.db)
    usable = CheckupReport.from_checks(checks).healthy
    checks += await check_temporal(ctx.orchestrator, request, caller.project_id)
    if not any(check.name in WORKER_CHECKS for check in checks):
        checks += skipped("Only a working worker can tell.", *WORKER_CHECKS)
    checks += await people.check_provider(ctx.sign_in)
    if usable:
        checks += await people.check_roles(ctx.db, ctx.sign_in)
        checks += await _check_project(ctx, caller)
        checks += await check_bulk_judging(ctx.db, request, [caller.project])
        checks += [] if request.call_model else await _check_last_call(ctx, caller)
    return CheckupReport.from_checks(checks)


async def check_database(db: Database) -> list[Check]:
    try:
        await schema.require_current(db)
        await health.require_writable(db)
        uses_jit = await health.uses_jit(db)
    except StoreUnavailable as error:
        if error.fault:
            unwritable = failed("database", error.fault.detail, error.fault.remedy)
            return [unwritable, *skipped("The database takes no writes.", "schema")]
        cause = str(getattr(error.__cause__, "orig", "it is overloaded")).partition("\n")[0]
        down = failed("database", f"It does not answer: {cause}", "Start it, or correct JURAT_DATABASE_URL.")
        return [down, *skipped("The database does not answer.", "schema")]
    except schema.SchemaMismatch as error:
        detail, _, remedy = str(error).partition(". ")
        return [ok("database", "It answers."), failed("schema", f"{detail}.", remedy)]
    database = ok("database", "It answers.")
    if uses_jit:
        detail = "It answers through a pooler, where Jurat cannot turn off PostgreSQL's slow JIT compilation."
        remedy = "Run `ALTER DATABASE <name> SET jit = off`, and have the pooler reconnect."
        database = warning("database", detail, remedy)
    return [database, ok("schema", "It is current.")]


async def check_temporal(
    orchestrator: Orchestrator, request: CheckupRequest, project_id: str | None = None
) -> list[Check]:
    """Checks Temporal, that a worker responds, and what that worker reports about itself."""
    namespace = orchestrator.client.namespace
    try:
        await orchestrator.ping()
        temporal = await _check_search_attributes(orchestrator)
        return [temporal, *await _check_worker(orchestrator, request, project_id)]
    except TemporalUnavailable as error:
        detail = f"It does not serve the namespace {namespace} ({error})."
        return [
            failed("temporal", detail, _temporal_remedy(str(error))),
            *skipped("Temporal does not answer.", "worker"),
        ]


def _temporal_remedy(status: str) -> str:
    if status == RPCStatusCode.NOT_FOUND.name:
        return "Create the namespace, or correct JURAT_TEMPORAL_NAMESPACE."
    if status in (RPCStatusCode.PERMISSION_DENIED.name, RPCStatusCode.UNAUTHENTICATED.name):
        return "Correct JURAT_TEMPORAL_API_KEY or the client certificate, and JURAT_TEMPORAL_NAMESPACE."
    return "Start Temporal, or correct JURAT_TEMPORAL_ADDRESS and the TLS settings."


async def _check_search_attributes(orchestrator: Orchestrator) -> Check:
    """Checks for them with a query, since Temporal Cloud does not let a client list them."""
    async with translate_errors():
        try:
            await orchestrator.client.count_workflows(" AND ".join(f"{n} = '-'" for n in SEARCH_ATTRIBUTES))
        except RPCError as error:
            if error.status is not RPCStatusCode.INVALID_ARGUMENT:
                raise
            names = ", ".join(SEARCH_ATTRIBUTES)
            remedy = f"Start a worker, or on Temporal Cloud add these as Keywords: {names}."
            return failed("temporal", "Search attributes are missing, so no evaluation can start.", remedy)
    return ok("temporal", f"It serves the namespace {orchestrator.client.namespace}.")


async def _check_worker(
    orchestrator: Orchestrator, request: CheckupRequest, project_id: str | None
) -> list[Check]:
    if not await has_worker(orchestrator, request.wait_seconds):
        detail = (
            f"None took work from the task queue {orchestrator.task_queue} in {request.wait_seconds:g} s."
        )
        remedy = "Run `jurat worker` with the same JURAT_TEMPORAL_* settings. If one runs, read its log."
        return [failed("worker", detail, remedy)]
    checks = await _ask_worker(orchestrator, CheckupInput(project_id, request.call_model), CHECKUP_TIMEOUT)
    return checks or [failed("worker", "One answered, but did not finish its checks.", "Read its log.")]


async def has_worker(orchestrator: Orchestrator, wait_seconds: float) -> bool:
    return await _ask_worker(orchestrator, None, timedelta(seconds=wait_seconds)) is not None


async def check_profile(orchestrator: Orchestrator, name: str) -> Check | None:
    """Asks a worker whether a model profile has its key, which the API may lack. None if none answers."""
    try:
        checks = await _ask_worker(orchestrator, CheckupInput(None, only_profile=name), timedelta(seconds=10))
    except TemporalUnavailable:
        return None
    return checks[0] if checks else None


async def _ask_worker(
    orchestrator: Orchestrator, request: CheckupInput | None, time_limit: timedelta
) -> list[Check] | None:
    """Runs a workflow to prove that a worker lives. Temporal lists a dead one's pollers for minutes."""
    async with translate_errors():
        handle: WorkflowHandle[object, list[Check]] = await orchestrator.client.start_workflow(
            "Checkup",
            request,
            result_type=list[Check],
            id=f"checkup-{secrets.token_hex(8)}",
            task_queue=orchestrator.task_queue,
            execution_timeout=time_limit,
        )
    try:
        return await asyncio.wait_for(handle.result(), time_limit.total_seconds())
    except (WorkflowFailureError, RPCError, TimeoutError):
        return None


async def _check_project(ctx: Context, caller: Caller) -> list[Check]:
    async with ctx.db.read() as conn:
        policy = await policies.get(conn, caller.project_id)
        allowance = await budgets.allowance(conn, caller.project_id, now().date())
        overcommitted = await warning_for(conn, caller)
    kinds = ", ".join(sorted(policy.allowed(Boundary.JUDGE_TRANSFER)))
    return [
        ok("policy", f"Judges may read {kinds}.")
        if kinds
        else warning("policy", "Judges may read no content.", "Run `jurat init`, or `jurat policy set`."),
        _check_budget(allowance, await shortfalls.find(ctx, caller), overcommitted),
    ]


def _check_budget(allowance: Allowance, shortfall: Shortfall | None, overcommitted: str | None) -> Check:
    if shortfall:
        return warning("budget", f"{shortfall.heading}. {shortfall.detail}", how_to_raise(shortfall.over))
    if overcommitted:
        return warning("budget", overcommitted, "See `jurat budget list`.")
    shared, *own = (
        f"{a.budget.daily_paid_evaluation_cap:,}" for a in allowance.in_force.values() if a.budget
    )
    within = f" This project's own cap is {own[0]}." if own else ""
    return ok("budget", f"It allows {shared} paid evaluations a day.{within}")


async def check_bulk_judging(
    db: Database, request: CheckupRequest, projects: Iterable[Project]
) -> list[Check]:
    checks = [check for project in projects for check in await _check_pause_and_holds(db, request, project)]
    return checks or [ok(_BULK, "It is neither paused nor held.")]


async def _check_pause_and_holds(db: Database, request: CheckupRequest, project: Project) -> list[Check]:
    """Reports failing batches, pauses and holds. With `call_model`, which tests a repair, most holds warn."""
    async with db.read() as conn:
        pause = await flow.pause_of(conn, project.project_id)
        holds = await flow.holds_in_force(conn, project.project_id)
        under_way = await batches.of_project(conn, project.project_id)
    checks = []
    for batch in (each for each in under_way if each.trouble):
        report = failed if batch.failing_status in (401, 403) else warning
        remedy = f"Check the profile {batch.model_profile} and its provider. Jurat keeps asking."
        checks.append(report(_BULK, f"{batch.trouble} It is of the project {project.name}.", remedy))
    if pause:
        detail = (
            f"The key {pause.paused_by} paused the project {project.name} at {format_time(pause.paused_at)}."
        )
        checks.append(warning(_BULK, detail, "Run `jurat resume`."))
    for version, hold in holds.items():
        unrepaired = hold.version_only or (hold.cause in NEEDS_REPAIR and not request.call_model)
        report = failed if unrepaired else warning
        detail = f"{version} of the project {project.name} has been held since {format_time(hold.since)}."
        checks.append(report(_BULK, detail, f"{hold.reason} The model's next answer lifts the hold."))
    return checks


async def _check_last_call(ctx: Context, caller: Caller) -> list[Check]:
    """Reports the profiles whose last call was refused, since a key that is set may still be wrong."""
    async with ctx.db.read() as conn:
        recent = await lists.newest(conn, caller.project_id, EvaluationFilter(), None, _RECENT_EVALUATIONS)
    last = {e.provenance.model_profile: e for e in recent[::-1] if e.provenance and e.provenance.attempts}
    return [
        failed(
            "credentials",
            f"The provider refused the profile {profile} when last called, in {evaluation.evaluation_id}.",
            _REFUSAL_REMEDIES[evaluation.outcome],
        )
        for profile, evaluation in last.items()
        if isinstance(evaluation.outcome, Failed) and evaluation.outcome in _REFUSAL_REMEDIES
    ]
