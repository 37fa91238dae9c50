"""Writing sampling rules, and showing what each is doing or why it is doing nothing."""

from dataclasses import replace
from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field

from engine.access import Caller
from engine.audit import Action, Change, without_customers
from engine.evaluations.outcomes import Unscored
from engine.evaluations.subjects import SubjectKind
from engine.evaluators.versions import Version, VersionRef
from engine.sampling.explanation import RuleState, rule_state
from engine.sampling.flow import NO_WORKER, Obstacle
from engine.sampling.rules import (
    Rule,
    RuleSettings,
    StartReason,
    checked_settings,
    require_no_cycle,
    rule_id_of,
)
from engine.sampling.selection import Selection
from engine.validation import Invalid
from services import masking
from services.context import Context
from services.evaluations.start import require_kept_for
from services.evaluators import evaluators
from services.paging import Page, Paging
from services.problems import not_found
from services.revisions import require_unchanged
from services.scores.conditions import check_where
from services.traces import runs
from store.database import Connection, now
from store.sampling import backlog, flow, rules
from store.tenancy import audit

_Number = Annotated[int, Field(ge=0, lt=2**31)]
_ZERO_COUNTS = {"runs_seen": 0, "runs_matched": 0, "runs_selected": 0}


class NewRule(RuleSettings):
    evaluator: VersionRef
    subject_kind: SubjectKind = SubjectKind.RUN


class PinnedVersion(BaseModel):
    evaluator_id: str
    version: int
    digest: str


class RuleView(RuleSettings):
    rule_id: str
    evaluator: PinnedVersion
    subject_kind: SubjectKind
    state: RuleState
    reason: str
    last_tick_at: datetime | None
    last_started_at: datetime | None
    last_unscored: Unscored | None
    """How its latest evaluation ended, unless that was with a score."""
    backlog: int
    """Selected subjects that wait for a tick, for a retry, for their delay or to become idle."""
    running: int
    awaiting_approval: int
    over_budget: int
    """Refused by the budget, and to be tried again with any that is left over."""
    runs_seen: int
    runs_matched: int
    runs_selected: int
    covers_from: datetime
    created_at: datetime
    updated_at: datetime


async def put(ctx: Context, caller: Caller, body: NewRule, seen: str | None = None) -> RuleView:
    """Makes or replaces the one rule of this version and subject kind. The same again changes nothing."""
    ref = body.evaluator
    version = await evaluators.find_version(ctx, caller, ref.evaluator_id, ref.version)
    terms = resolve(ctx, body, version)
    async with ctx.db.write() as conn:
        await require_kept_for(ctx, conn, version, terms.delay_span)
        stored = await _locked(conn, caller, rule_id_of(version, body.subject_kind))
        if stored != terms:
            require_unchanged(seen, stored, "this rule")
        rule = await save(conn, caller, version, body.subject_kind, terms)
        require_no_cycle(await rules.of_projects(conn, [caller.project_id]))
    return await view(ctx, rule)


async def switch(ctx: Context, caller: Caller, rule_id: str, enabled: bool) -> None:
    """Switches a rule on or off, and leaves its other settings as they are now."""
    rule = await get(ctx, caller, rule_id)
    version = await ctx.versions.get(caller.project_id, rule.evaluator.evaluator_id, rule.evaluator.version)
    async with ctx.db.write() as conn:
        if stored := await _locked(conn, caller, rule_id):
            terms = stored.model_copy(update={"enabled": enabled})
            await save(conn, caller, version, rule.subject_kind, terms)


def settings_of(rule: RuleView) -> RuleSettings:
    """What a save replaces, and so what a revision names."""
    return RuleSettings(**{name: getattr(rule, name) for name in RuleSettings.model_fields})


async def _locked(conn: Connection, caller: Caller, rule_id: str) -> RuleSettings | None:
    await rules.lock(conn, caller.project_id)
    rule = await rules.get(conn, rule_id)
    return rule.terms if rule else None


async def save(
    conn: Connection, caller: Caller, version: Version, kind: SubjectKind, terms: RuleSettings
) -> Rule:
    """Stores a rule. New settings restart its counts, and one that is switched on covers only later runs."""
    await rules.lock(conn, caller.project_id)
    await check_where(conn, version.project_id, terms.where)
    at, rule_id = now(), rule_id_of(version, kind)
    rule = before = await rules.get(conn, rule_id)
    if rule is None:
        ids = (rule_id, version.project_id, version.evaluator_id, version.version)
        rule = Rule(*ids, kind, version.config.calls_out, terms, at, at, at, StartReason.CREATED)
        await rules.add(conn, rule)
    elif rule.terms != terms:
        changes: dict[str, object] = {"terms": terms, "updated_at": at, **_ZERO_COUNTS}
        if not rule.is_on and terms.switched_off_by is None:
            changes |= {"covers_from": at, "onset": StartReason.ENABLED}
        if (terms.idle_seconds or 0) < (rule.terms.idle_seconds or 0) or terms.delay != rule.terms.delay:
            await backlog.make_all_due(conn, rule_id)
        await rules.update(conn, rule_id, **changes)
        rule = replace(rule, **changes)  # type: ignore[arg-type]
    if before is None or before.terms != terms:
        change = Change(Action.RULE_SET, name_of(rule), before and _audited(before), _audited(rule))
        await audit.record(conn, caller.project_id, caller.actor, change)
    return rule


async def remove(conn: Connection, caller: Caller, rule_id: str) -> None:
    await rules.lock(conn, caller.project_id)
    if rule := await rules.get(conn, rule_id):
        await rules.delete(conn, rule_id)
        change = Change(Action.RULE_DELETED, name_of(rule), _audited(rule))
        await audit.record(conn, caller.project_id, caller.actor, change)


def name_of(rule: Rule) -> str:
    return f"{rule.evaluator_id}@{rule.version} on each {rule.subject_kind.noun}"


def _audited(rule: Rule) -> RuleSettings:
    return rule.terms.model_copy(update={"where": without_customers(rule.terms.where)})


def resolve(ctx: Context, body: NewRule, version: Version) -> RuleSettings:
    """Checks a new rule, and returns its settings with their defaults filled in."""
    check_selection(ctx, body)
    terms = RuleSettings(**body.model_dump(include=set(RuleSettings.model_fields)))
    return checked_settings(terms, version, body.subject_kind)


def check_selection(ctx: Context, selection: Selection) -> None:
    masking.require_unmasked(ctx, selection.where)
    for name, value in selection.where.items():
        runs.check_slice(ctx, "where", name)
        if name in selection.filters.of_run:
            raise Invalid("where", f"{name} is in `filters` too, and a run has only one. Keep one.")
        runs.check_status(name, value)


async def page(ctx: Context, caller: Caller, paging: Paging) -> Page[RuleView]:
    after = paging.after(tuple[str, _Number, str])
    async with ctx.db.read() as conn:
        found = await rules.page(conn, caller.project_id, after, paging.fetch)
    kept, cursor = paging.cut(found, lambda rule: (rule.evaluator_id, rule.version, rule.subject_kind))
    return Page(items=[await view(ctx, rule) for rule in kept], next_cursor=cursor)


async def every(ctx: Context, caller: Caller) -> list[RuleView]:
    async with ctx.db.read() as conn:
        found = await rules.of_projects(conn, [caller.project_id])
    return [await view(ctx, rule) for rule in found]


async def get(ctx: Context, caller: Caller, rule_id: str) -> RuleView:
    async with ctx.db.read() as conn:
        rule = await rules.get(conn, rule_id)
    if rule is None or rule.project_id != caller.project_id:
        raise not_found("rule", rule_id, "`jurat rules list` shows them.")
    return await view(ctx, rule)


async def delete(ctx: Context, caller: Caller, rule_id: str, seen: str | None = None) -> RuleView:
    """Deletes a rule and its backlog. Its results stay, and what it has started finishes."""
    last = await get(ctx, caller, rule_id)
    async with ctx.db.write() as conn:
        require_unchanged(seen, await _locked(conn, caller, rule_id), "this rule")
        await remove(conn, caller, rule_id)
    return last


async def view(ctx: Context, rule: Rule) -> RuleView:
    return (await inspect(ctx, rule))[0]


async def inspect(ctx: Context, rule: Rule) -> tuple[RuleView, Obstacle | None]:
    version = await ctx.versions.get(rule.project_id, rule.evaluator_id, rule.version)
    async with ctx.db.read() as conn:
        tick = await rules.latest_tick(conn)
        counts = await backlog.counts(conn, rule.rule_id)
        status = await flow.status_with_queue(conn, version)
    obstacle = status.obstacle(counts.awaiting_approval, rule.terms.max_awaiting_approval)
    obstacle = obstacle if rules.is_ticking(tick) else NO_WORKER
    state, reason = rule_state(rule, counts, obstacle)
    shown = RuleView(
        **dict(rule.terms),
        **{name: value for name, value in vars(rule).items() if name in RuleView.model_fields},
        evaluator=pinned(version),
        state=state,
        reason=reason,
        last_tick_at=tick.ticked_at if tick and tick.ticked_at > rule.created_at else None,
        backlog=counts.waiting,
        running=counts.running,
        awaiting_approval=counts.awaiting_approval,
        over_budget=counts.over_budget,
    )
    return shown, obstacle


def pinned(version: Version) -> PinnedVersion:
    return PinnedVersion(evaluator_id=version.evaluator_id, version=version.version, digest=version.digest)
