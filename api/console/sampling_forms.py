"""Turns the form of a rule or a backfill into its settings, and a rule back into its form."""

from api.console.forms import validate
from api.console.typed import Typed, exact, where_lines
from engine.access import Caller
from engine.evaluations.subjects import SubjectKind
from engine.sampling.rules import DEFAULT_MAX_AWAITING_APPROVAL, RuleSettings
from engine.sampling.selection import Filters
from engine.short_names import short_name
from engine.times import parse_duration
from engine.validation import Invalid
from services.context import Context
from services.sampling.backfills import NewBackfill
from services.sampling.rules import NewRule
from services.traces.runs import split_where

NEW_RULE = RuleSettings(sampling_rate=0.1)
NEW_BACKFILL = {
    "sampling_rate": "100",
    "since": "7d",
    "max_awaiting_approval": str(DEFAULT_MAX_AWAITING_APPROVAL),
}
_A_RATE = "Write a percentage from 0 to 100."
_AN_IDLE_TIME = "Write a time of up to 30d, such as 90s or 30m."
_MOST_IDLE_SECONDS = 30 * 86_400


async def read_rule(ctx: Context, caller: Caller, typed: Typed) -> NewRule:
    of_sessions = short_name(typed["subject_kind"]) == SubjectKind.SESSION.noun
    return validate(
        NewRule,
        **await _selection(ctx, caller, typed),
        **typed.given("subject_kind", "delay"),
        per_tick_limit=typed.whole("per_tick_limit", 0, 1_000_000),
        enabled=not typed["paused"],
        paged=bool(typed["paged"]),
        idle_seconds=_idle_seconds(typed["idle_seconds"]) if of_sessions and typed["idle_seconds"] else None,
    )


async def read_backfill(ctx: Context, caller: Caller, typed: Typed) -> NewBackfill:
    selection = await _selection(ctx, caller, typed)
    return validate(NewBackfill, **selection, **typed.given("since", "until"), batch=bool(typed["batch"]))


def form_of(rule: RuleSettings, evaluator: str, kind: SubjectKind = SubjectKind.RUN) -> Typed:
    return Typed(
        rule.filters.model_dump(mode="json", exclude_none=True),
        evaluator=evaluator,
        subject_kind=kind,
        sampling_rate=exact(rule.sampling_rate, 100),
        where=where_lines(rule.where),
        include_provider_span_only="on" * rule.include_provider_span_only,
        max_awaiting_approval=str(rule.max_awaiting_approval),
        per_tick_limit=str(rule.per_tick_limit),
        paused="on" * (not rule.enabled),
        paged="on" * rule.paged,
        delay=rule.delay or "",
        idle_seconds=_idle_text(rule.idle_seconds),
    )


async def _selection(ctx: Context, caller: Caller, typed: Typed) -> dict[str, object]:
    version = await typed.version(ctx, caller, "evaluator")
    if not 0 <= (percent := typed.number("sampling_rate", _A_RATE, "%")) <= 100:
        raise Invalid("sampling_rate", _A_RATE)
    return {
        "evaluator": {"evaluator_id": version.evaluator_id, "version": version.version},
        "sampling_rate": float(percent / 100),
        "filters": typed.given(*Filters.model_fields),
        "where": split_where(ctx, typed.conditions("where")),
        "include_provider_span_only": bool(typed["include_provider_span_only"]),
        "max_awaiting_approval": typed.whole("max_awaiting_approval", 1, 1000),
    }


def _idle_text(seconds: float | None) -> str:
    if seconds is None:
        return ""
    # A time span has at most five digits before its point.
    in_minutes = seconds >= 100_000 or (seconds and not seconds % 60)
    return f"{exact(seconds / 60)}m" if in_minutes else f"{exact(seconds)}s"


def _idle_seconds(text: str) -> float:
    try:
        seconds = parse_duration(text).total_seconds()
    except ValueError:
        raise Invalid("idle_seconds", _AN_IDLE_TIME) from None
    if seconds > _MOST_IDLE_SECONDS:
        raise Invalid("idle_seconds", _AN_IDLE_TIME)
    return seconds
