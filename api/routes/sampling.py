"""Routes for sampling rules, backfills, pausing them, and explaining why a run has no score."""

from typing import Annotated

from fastapi import APIRouter, Header, Response

from api.auth import Configurer, Evaluating, Reader, ReaderOrConfigurer
from api.dependencies import AppContext, Paged
from api.preconditions import SeenRevision, set_etag
from engine.sampling.backlog import Stage
from services.evaluations import cancel
from services.paging import Page
from services.sampling import backfills, backlog, explain, flow, rules
from services.sampling.backfills import BackfillPlan, BackfillView, NewBackfill
from services.sampling.rules import NewRule, RuleView

router = APIRouter(prefix="/api/v1", tags=["sampling"])

_ONCE = "Any text. A later request with the same one starts nothing, and returns the first one's backfill."


@router.put("/evaluation/sampling-rules")
async def put_rule(
    ctx: AppContext, caller: Configurer, body: NewRule, seen: SeenRevision, response: Response
) -> RuleView:
    """Makes or replaces the one rule of this evaluator version and subject kind."""
    rule = await rules.put(ctx, caller, body, seen)
    set_etag(response, rules.settings_of(rule))
    return rule


@router.get("/evaluation/sampling-rules")
async def list_rules(ctx: AppContext, caller: ReaderOrConfigurer, paging: Paged) -> Page[RuleView]:
    return await rules.page(ctx, caller, paging)


@router.get("/evaluation/sampling-rules/{rule_id}")
async def get_rule(ctx: AppContext, caller: ReaderOrConfigurer, rule_id: str, response: Response) -> RuleView:
    rule = await rules.get(ctx, caller, rule_id)
    set_etag(response, rules.settings_of(rule))
    return rule


@router.delete("/evaluation/sampling-rules/{rule_id}")
async def delete_rule(ctx: AppContext, caller: Configurer, rule_id: str, seen: SeenRevision) -> RuleView:
    """Deletes the rule, and returns it as it last stood. Its results stay."""
    return await rules.delete(ctx, caller, rule_id, seen)


@router.get("/evaluation/backlog")
async def list_backlog(
    ctx: AppContext, caller: Reader, paging: Paged, job_id: str | None = None, stage: Stage | None = None
) -> Page[backlog.BacklogItem]:
    """Lists the subjects that the rules have yet to start, or those of one rule or backfill at one stage."""
    return await backlog.page(ctx, caller, job_id, stage, paging)


@router.post("/evaluation/backfills")
async def start_backfill(
    ctx: AppContext,
    caller: Configurer,
    body: NewBackfill,
    idempotency_key: Annotated[str | None, Header(description=_ONCE)] = None,
) -> BackfillView | BackfillPlan:
    """Starts a backfill. With `dry_run`, only returns the count and the worst-case cost."""
    if body.dry_run:
        return await backfills.plan(ctx, caller, body)
    return await backfills.start(ctx, caller, body, idempotency_key)


@router.get("/evaluation/backfills")
async def list_backfills(ctx: AppContext, caller: ReaderOrConfigurer, paging: Paged) -> Page[BackfillView]:
    return await backfills.page(ctx, caller, paging)


@router.get("/evaluation/backfills/{backfill_id}")
async def get_backfill(ctx: AppContext, caller: ReaderOrConfigurer, backfill_id: str) -> BackfillView:
    return await backfills.get(ctx, caller, backfill_id)


@router.post("/evaluation/backfills/{backfill_id}/cancel")
async def cancel_backfill(ctx: AppContext, caller: Configurer, backfill_id: str) -> BackfillView:
    return await backfills.cancel(ctx, caller, backfill_id)


@router.post("/evaluation/backfills/{backfill_id}/resume")
async def resume_backfill(ctx: AppContext, caller: Configurer, backfill_id: str) -> BackfillView:
    return await backfills.resume(ctx, caller, backfill_id)


@router.get("/runs/{run_id}/explain")
async def explain_run(ctx: AppContext, caller: Reader, run_id: str) -> explain.Explanation:
    """Says, for every sampling rule, why this run has or lacks a score."""
    return await explain.explain(ctx, caller, run_id)


@router.get("/evaluation/pause")
async def get_pause(ctx: AppContext, caller: ReaderOrConfigurer) -> flow.PauseView:
    return await flow.get(ctx, caller)


@router.post("/evaluation/pause")
async def pause(ctx: AppContext, caller: Configurer) -> flow.PauseView:
    """Stops the project's rules, backfills and jobs from starting judges. Other scoring goes on."""
    return await flow.pause(ctx, caller)


@router.post("/evaluation/resume")
async def resume(ctx: AppContext, caller: Configurer, body: flow.Resume | None = None) -> flow.Resumed:
    """Ends the pause."""
    return await flow.resume(ctx, caller, body or flow.Resume())


@router.post("/evaluation/evaluations/cancel")
async def cancel_evaluations(
    ctx: AppContext, caller: Evaluating, body: cancel.CancelMany
) -> cancel.CancelledMany:
    """Cancels the unfinished evaluations that match."""
    return await cancel.cancel_many(ctx, caller, body)
