"""What a rule is doing, and why it has or has not scored one run, in words that hold no content."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from engine.admission.tickets import Wait
from engine.evaluations.evaluation import Evaluation
from engine.evaluations.outcomes import Scored, State
from engine.evaluations.reasons import reason_for
from engine.evaluations.subjects import SubjectKind
from engine.sampling.backfills import BackfillState
from engine.sampling.backlog import BacklogCounts, BacklogEntry, EntryState
from engine.sampling.flow import NO_WORKER, Obstacle, format_time
from engine.sampling.rules import Rule, StartReason
from engine.sampling.selection import Exclusion, draw, is_sampled
from engine.scores import conditions
from engine.traces.runs import Run

_STALE = " More spans have arrived since then, so it is stale. `jurat evaluate --refresh` scores it again."


class SamplingStage(StrEnum):
    """Where a run stopped on its way to an evaluation."""

    NOT_SETTLED = "not_settled"
    FILTERED = "filtered"
    NO_SESSION = "no_session"
    NOT_SAMPLED = "not_sampled"
    BEFORE_RULE = "before_rule"
    SKIPPED = "skipped"
    DISABLED = "disabled"
    RULE_CHANGED = "rule_changed"
    SESSION_NOT_IDLE = "session_not_idle"
    DELAYED = "delayed"
    QUEUED = "queued"


@dataclass(frozen=True)
class Why:
    state: str
    """A `SamplingStage`, an `Exclusion`, a `Blocker`, or the `State` of the evaluation."""
    reason: str


@dataclass(frozen=True)
class SampledRun:
    """A run as the sampler sees it."""

    run: Run
    experiment_run: bool
    settled: bool
    settles_at: datetime
    awaiting_sampling: bool
    """The sampler has yet to look at it, or at a new score of it."""
    scores_met: Collection[str] = ()
    """The rule's conditions on scores that it meets."""


_EXCLUSIONS = {
    Exclusion.EVALUATION_CALL: "The trace records one of Jurat's own judge calls. Those are never sampled.",
    Exclusion.EXPERIMENT_RUN: "The run answered an experiment's item. Those are never sampled.",
    Exclusion.NOT_AN_AGENT_RUN: "No span of the trace is a step, so it is not an agent run. "
    "`jurat runs show` says what it lacks.",
    Exclusion.PROVIDER_SPAN_ONLY: "The trace holds only a provider SDK's own model span. A rule takes "
    "those only with include_provider_span_only.",
}
_USE_BACKFILL = "Score it with `jurat backfill` or `jurat evaluate`."


def why_evaluated(
    rule: Rule,
    evaluation: Evaluation,
    entry: BacklogEntry | None,
    obstacle: Obstacle | None,
    waits_for_budget: str | None = None,
    wait: Wait | None = None,
    is_stale: bool = False,
) -> Why:
    outcome, state = evaluation.outcome, evaluation.state
    stale = _STALE if is_stale else ""
    if isinstance(outcome, Scored) and evaluation.narrowed:
        reason = "Its only result was made with no content, which a rule does not count."
        return Why(state, f"{reason} {_what_follows(rule, entry, obstacle)}".strip())
    if isinstance(outcome, Scored) and outcome.score is None:
        return Why(state, f"Classified as {', '.join(outcome.choices) or 'none of its choices'}.{stale}")
    if isinstance(outcome, Scored):
        return Why(state, f"Scored {outcome.score:g} ({outcome.label}).{stale}")
    if state is State.SCHEDULED and evaluation.due_at:
        return Why(state, f"It was asked for with a delay, and is due at {format_time(evaluation.due_at)}.")
    if outcome is not None:
        return Why(state, f"{reason_for(outcome)} {_what_follows(rule, entry, obstacle)}".strip())
    if state is State.AWAITING_APPROVAL:
        return Why(state, "The judge waits for a person to decide on a tool call: `jurat approvals list`.")
    if obstacle == NO_WORKER:
        return Why(NO_WORKER.blocker, NO_WORKER.reason)
    if waits_for_budget:
        return Why(state, f"It waits for room in the budget, and then goes on by itself. {waits_for_budget}")
    if wait:
        return Why(state, wait.reason)
    batched = " It goes in a batch, which may take 24 hours." if evaluation.batched else ""
    return Why(state, f"It has been running since {format_time(evaluation.started_at)}.{batched}")


def why_not_evaluated(
    rule: Rule,
    seen: SampledRun,
    ref: str | None,
    entry: BacklogEntry | None,
    obstacle: Obstacle | None,
    at: datetime,
) -> Why:
    if not seen.settled:
        rootless = "" if seen.run.has_root else "Its root span has not arrived. "
        reason = (
            f"{rootless}It settles at {format_time(max(seen.settles_at, at))} if no further span arrives."
        )
        return Why(SamplingStage.NOT_SETTLED, reason)
    if entry is None and (passed_over := _passed_over(rule, seen, ref)):
        return passed_over
    if not rule.is_on:
        return Why(SamplingStage.DISABLED, why_disabled(rule))
    if entry is None and not seen.awaiting_sampling:
        reason = f"The rule did not take it then, and was changed at {format_time(rule.updated_at)}."
        return Why(SamplingStage.RULE_CHANGED, f"{reason} {_USE_BACKFILL}")
    if entry and entry.due_at > at and rule.terms.delay:
        reason = f"The rule has a delay of {rule.terms.delay}, so it is due at {format_time(entry.due_at)}."
        return Why(SamplingStage.DELAYED, reason + " It must still match then." * bool(rule.terms.watched))
    if obstacle:
        return Why(obstacle.blocker, obstacle.reason)
    if entry and entry.due_at > at and rule.idle:
        reason = f"Its session counts as idle at {format_time(entry.due_at)} if no further span arrives."
        return Why(SamplingStage.SESSION_NOT_IDLE, reason)
    if rule.terms.paged:
        return Why(SamplingStage.QUEUED, "It is selected, and waits to be scored with a page of others.")
    return Why(
        SamplingStage.QUEUED, f"It is selected, and waits its turn: {rule.terms.per_tick_limit} start a tick."
    )


def _passed_over(rule: Rule, seen: SampledRun, ref: str | None) -> Why | None:
    terms = rule.terms
    if exclusion := terms.exclusion(seen.run, seen.experiment_run):
        return Why(exclusion, _EXCLUSIONS[exclusion])
    if names := terms.mismatches(seen.run, seen.scores_met):
        reason = f"The rule's filter wants {terms.describe(names)}, and the run does not match."
        later = " It is taken if such a score arrives later." if all(map(conditions.is_score, names)) else ""
        return Why(SamplingStage.FILTERED, reason + later)
    if ref is None:
        return Why(SamplingStage.NO_SESSION, "The rule samples sessions, and the run has no session key.")
    if rule.is_on and not is_sampled(ref, terms.sampling_rate):
        reason = f"The {rule.subject_kind.noun} hashes to {draw(ref):.4f}, and the rule takes those below"
        return Why(SamplingStage.NOT_SAMPLED, f"{reason} {terms.sampling_rate:g}.")
    if seen.settles_at < rule.covers_from and not (terms.watched and seen.awaiting_sampling):
        onset, since = rule.onset, rule.covers_from
        if seen.settles_at < rule.created_at:
            onset, since = StartReason.CREATED, rule.created_at
        stage = SamplingStage.SKIPPED if onset is StartReason.SKIPPED else SamplingStage.BEFORE_RULE
        return Why(stage, f"It settled before the rule {onset}, at {format_time(since)}. {_USE_BACKFILL}")
    return None


def _what_follows(rule: Rule, entry: BacklogEntry | None, obstacle: Obstacle | None) -> str:
    if entry is None:
        return "The rule has no retry planned. `jurat evaluate` or `jurat backfill` tries again."
    if not rule.is_on:
        return why_disabled(rule)
    if entry.state is EntryState.OVER_BUDGET:
        return "The rule will try again with budget that fresh runs leave unused."
    if obstacle:
        return f"A retry waits until the rule is out of the state {obstacle.blocker}."
    return (
        f"The rule will try again from {format_time(entry.due_at)}."
        if entry.state is EntryState.WAITING
        else ""
    )


def why_not_backfilled(state: BackfillState, obstacle: Obstacle | None) -> Why:
    """For a run that a backfill covers, and has yet to score."""
    if state is not BackfillState.RUNNING:
        ended = "was cancelled" if state is BackfillState.CANCELLED else "failed"
        reason = f"The backfill {ended} before it scored this run. Resume it with `jurat backfills resume`."
        return Why(state, reason)
    if obstacle:
        return Why(obstacle.blocker, f"A backfill will score it when it can go on. {obstacle.reason}")
    return Why(SamplingStage.QUEUED, "A backfill will score it in its turn. It takes the newest runs first.")


class RuleState(StrEnum):
    ACTIVE = "active"
    DISABLED = "disabled"
    NO_RUNS = "no_runs"
    NO_MATCH = "no_match"
    # The rest are the values of `Blocker`.
    NO_WORKER = "no_worker"
    PAUSED = "paused"
    JUDGE_UNAVAILABLE = "judge_unavailable"
    APPROVAL_LIMIT = "approval_limit"
    OVER_BUDGET = "over_budget"
    WAITING_FOR_MONEY = "waiting_for_money"
    RATE_LIMITED = "rate_limited"


def rule_state(rule: Rule, load: BacklogCounts, obstacle: Obstacle | None) -> tuple[RuleState, str]:
    if not rule.is_on:
        return RuleState.DISABLED, why_disabled(rule)
    if obstacle:
        return RuleState(obstacle.blocker), obstacle.reason
    since = f"since {format_time(rule.updated_at)}"
    if load == BacklogCounts() and not rule.runs_seen:
        return (
            RuleState.NO_RUNS,
            f"No run has settled {since}."
            + f" Score earlier ones with `jurat backfill {rule.evaluator_id}@{rule.version}`."
            * (rule.subject_kind is SubjectKind.RUN),
        )
    if load == BacklogCounts() and not rule.runs_matched:
        wanted = rule.terms.describe()
        needs = f"an agent run that passes its filters ({wanted})" if wanted else "an agent run that it takes"
        reason = f"Of {rule.runs_seen:,} settled {since}, none was {needs}. Try `jurat explain RUN_ID`."
        return RuleState.NO_MATCH, reason
    reason = f"Of {rule.runs_seen:,} settled {since}, {rule.runs_matched:,} matched and "
    reason += f"{rule.runs_selected:,} fell under the rate."
    if rule.terms.delay and load.waiting:
        reason += f" Each waits {rule.terms.delay} before it is scored."
    if rule.last_unscored:
        reason += f" Its latest evaluation ended {rule.last_unscored.state}. {reason_for(rule.last_unscored)}"
    return RuleState.ACTIVE, reason


def why_disabled(rule: Rule) -> str:
    return f"The rule is off: {rule.terms.switched_off_by}."
