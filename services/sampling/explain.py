"""Explaining, for every rule and unfinished backfill, why a run has or lacks a score."""

from dataclasses import replace
from datetime import datetime

from pydantic import BaseModel, Field

from engine.access import Caller
from engine.evaluations.delays import not_ended_early
from engine.evaluations.evaluation import current_result
from engine.evaluations.subjects import SubjectKind
from engine.sampling.backfills import Backfill, BackfillState
from engine.sampling.backlog import EntryState
from engine.sampling.explanation import (
    SampledRun,
    SamplingStage,
    why_evaluated,
    why_not_backfilled,
    why_not_evaluated,
)
from engine.sampling.flow import Obstacle
from engine.sampling.rules import Rule
from services.context import Context
from services.evaluations import results
from services.evaluations.results import EvaluationView
from services.experiments import conversations
from services.problems import not_found
from services.sampling import backfills as backfill_service
from services.sampling import rules as rule_service
from services.sampling.rules import PinnedVersion
from store.database import now
from store.evaluations import evaluations, lists
from store.evaluations.lists import EvaluationFilter
from store.monitoring import tallies
from store.sampling import backfills, backlog, rules, run_queue
from store.scores import conditions, outside
from store.traces import runs
from store.traces.runs import StoredRun

_MAX_OTHERS = 100
_MAX_STEPS = 50
_MAX_BACKFILLS = 20
_NO_RULES = "The project has no sampling rule, so nothing is scored unasked. Make one with `jurat rules set`."


class RuleExplanation(BaseModel):
    rule_id: str
    evaluator: PinnedVersion
    subject_kind: SubjectKind
    subject_ref: str | None
    """Null if the run has no subject of the rule's kind."""
    state: str = Field(examples=["scored", "not_sampled", "queued"])
    reason: str
    due_at: datetime | None
    """When a delay ends."""
    evaluation: EvaluationView | None
    last_tick_at: datetime | None
    backlog: int
    over_budget: int
    """The rule's subjects that wait for room in the budget. `backlog` has those that wait their turn."""


class BackfillExplanation(BaseModel):
    backfill_id: str
    evaluator: PinnedVersion
    state: str = Field(examples=["queued", "over_budget", "cancelled"])
    reason: str


class Explanation(BaseModel):
    run_id: str
    settled: bool
    rules: list[RuleExplanation]
    backfills: list[BackfillExplanation]
    """The backfills that cover the run, and have yet to score it."""
    other_evaluations: list[EvaluationView]
    """The run's latest evaluations that no rule above accounts for."""
    note: str | None


async def explain(ctx: Context, caller: Caller, run_id: str) -> Explanation:
    stored = await runs.load(ctx.db, ctx.reader, caller.project_id, run_id.lower())
    if stored is None:
        raise not_found(
            "run",
            run_id,
            "No span of it has arrived with a key of this project, or retention has deleted it.",
        )
    run_id = stored.run.run_id
    # Queue, backlog, evaluations: read in the order that a run moves, it is never seen in none of them.
    async with ctx.db.read() as conn:
        awaiting = await run_queue.contains(conn, stored.key)
        found = await rules.of_projects(conn, [caller.project_id])
        about = outside.about_run(conn, caller.project_id, run_id, stored.run.session_key)
        has_new_score = any(rule.terms.watched for rule in found) and (
            await outside.any_awaiting_sampling(conn, *about)
            or await tallies.has_untallied_of_run(conn, stored.key)
        )
    seen = SampledRun(
        stored.run, stored.experiment_run, stored.is_settled(now()), stored.settles_at, awaiting
    )
    explained = []
    for rule in found:
        is_queued = awaiting or (has_new_score and bool(rule.terms.watched))
        explained += await _by_rule(ctx, caller, rule, stored, replace(seen, awaiting_sampling=is_queued))
    by_backfills = await _by_backfills(ctx, caller, stored)
    async with ctx.db.read() as conn:
        of_run = EvaluationFilter(run_id=run_id)
        latest = await lists.newest(conn, caller.project_id, of_run, None, _MAX_OTHERS)
        notes = [] if found else [_NO_RULES]
        for ref, note in await conversations.of_run(conn, caller.project_id, run_id):
            of_item = EvaluationFilter(subject_ref=ref, subject_kind=SubjectKind.DATASET_ITEM)
            scores = await lists.newest(conn, caller.project_id, of_item, None, _MAX_OTHERS)
            latest += [each for each in scores if each.run_id != run_id]
            notes.insert(0, note)
    shown = {each.evaluation.evaluation_id for each in explained if each.evaluation}
    others = [evaluation for evaluation in latest if evaluation.evaluation_id not in shown]
    return Explanation(
        run_id=run_id,
        settled=seen.settled,
        rules=explained,
        backfills=by_backfills,
        other_evaluations=await results.views(ctx, caller, others),
        note=" ".join(notes) or None,
    )


async def _by_rule(
    ctx: Context, caller: Caller, rule: Rule, stored: StoredRun, seen: SampledRun
) -> list[RuleExplanation]:
    """Gives one explanation, or for a rule over steps one for each step that it could take."""
    view, obstacle = await rule_service.inspect(ctx, rule)
    version = await ctx.versions.get(rule.project_id, rule.evaluator_id, rule.version)
    refs = rule.refs_of(seen.run)[:_MAX_STEPS]
    async with ctx.db.read() as conn:
        met = (await conditions.met_by(conn, [stored.key], rule.terms.where))[stored.key]
        entries = {ref: await backlog.get(conn, rule.rule_id, ref) for ref in refs}
        generations = await evaluations.generations_of(conn, version, rule.subject_kind, refs)
    seen, explained = replace(seen, scores_met=met), []
    delayed_until = rule.due_at(stored.settles_at, stored.received_at) if rule.terms.delay else None
    for ref in refs or [""]:
        entry, counted = entries.get(ref), not_ended_early(generations[ref], rule.rule_id, delayed_until)
        evaluation, shown = current_result(counted) or next(iter(counted), None), None
        if evaluation:
            shown = await results.view(ctx, caller, evaluation)
            is_stale = bool(shown.result and shown.result.stale)
            why = why_evaluated(
                rule, evaluation, entry, obstacle, shown.waits_for_budget, shown.waits_for, is_stale
            )
        else:
            why = why_not_evaluated(rule, seen, ref or None, entry, obstacle, now())
        due_at = entry.due_at if entry and why.state == SamplingStage.DELAYED else None
        explanation = RuleExplanation(
            **view.model_dump(include={"rule_id", "evaluator", "subject_kind", "last_tick_at"}),
            backlog=view.backlog,
            over_budget=view.over_budget,
            **vars(why),
            subject_ref=ref or None,
            due_at=evaluation.due_at if evaluation else due_at,
            evaluation=shown,
        )
        explained.append(explanation)
    return explained


async def _by_backfills(ctx: Context, caller: Caller, stored: StoredRun) -> list[BackfillExplanation]:
    async with ctx.db.read() as conn:
        incomplete = set(BackfillState) - {BackfillState.COMPLETED}
        found = await backfills.in_states(conn, caller.project_id, *incomplete, limit=_MAX_BACKFILLS)
    explained = []
    for backfill in found:
        if await _has_yet_to_score(ctx, backfill, stored):
            view = await backfill_service.get(ctx, caller, backfill.backfill_id)
            obstacle = Obstacle(view.waiting_for, view.reason or "") if view.waiting_for else None
            why = why_not_backfilled(view.state, obstacle)
            explained.append(
                BackfillExplanation(backfill_id=view.backfill_id, evaluator=view.evaluator, **vars(why))
            )
    return explained


async def _has_yet_to_score(ctx: Context, backfill: Backfill, stored: StoredRun) -> bool:
    """Whether the run is ahead of the backfill's cursor or waits in its backlog, and needs a score."""
    version = await ctx.versions.get(backfill.project_id, backfill.evaluator_id, backfill.version)
    async with ctx.db.read() as conn:
        if stored.key >= backfill.before_key:
            entry = await backlog.get(conn, backfill.backfill_id, stored.run.run_id)
            if entry is None or entry.state is EntryState.STARTED:
                return False
        own = await backfills.next_page(
            conn, version, backfill.terms, backfill.created_at, stored.key + 1, 1, from_key=stored.key
        )
    return bool(own.unscored)
