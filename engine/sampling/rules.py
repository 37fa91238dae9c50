"""A *rule* has one version score a share of the runs, steps or idle sessions that settle while it is on."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from graphlib import CycleError, TopologicalSorter
from typing import Annotated

from pydantic import Field, StrictBool, StrictFloat, StrictInt

from engine.evaluations.delays import Delay
from engine.evaluations.outcomes import Unscored
from engine.evaluations.subjects import SubjectKind
from engine.evaluators.versions import Version
from engine.sampling.selection import Selection
from engine.scores import conditions
from engine.scores.conditions import ScoreSource
from engine.text import canonical_json, digest
from engine.times import parse_duration
from engine.traces.runs import Run
from engine.validation import Invalid

DEFAULT_IDLE_SECONDS = 1800.0
DEFAULT_PER_TICK_LIMIT = 50
DEFAULT_MAX_AWAITING_APPROVAL = 20
_SAMPLED = (SubjectKind.RUN, SubjectKind.STEP, SubjectKind.SESSION)

MaxAwaitingApproval = Annotated[StrictInt, Field(ge=1, le=1000)]


class RuleSettings(Selection):
    """What a person sets on a rule."""

    per_tick_limit: Annotated[StrictInt, Field(ge=0, le=1_000_000)] = DEFAULT_PER_TICK_LIMIT
    enabled: StrictBool = True
    max_awaiting_approval: MaxAwaitingApproval = DEFAULT_MAX_AWAITING_APPROVAL
    idle_seconds: Annotated[StrictFloat, Field(ge=0, le=30 * 86_400)] | None = None
    """How long a session must have had no new span. Only a rule over sessions has it."""
    delay: Delay | None = None
    """How long after a subject has settled, or become idle, it is scored."""
    paged: StrictBool = False
    """Score a page of subjects at a time, with no workflow for each. Only a free evaluator can."""

    @property
    def delay_span(self) -> timedelta:
        return parse_duration(self.delay) if self.delay else timedelta(0)

    @property
    def watched(self) -> set[ScoreSource]:
        """The outside scores and evaluators that it selects by."""
        sources = map(conditions.source_of, conditions.among(self.where))
        return {ScoreSource(source.is_outside, source.name) for source in sources}

    @property
    def switched_off_by(self) -> str | None:
        off = {
            "enabled is false": not self.enabled,
            "sampling_rate is 0": not self.sampling_rate,
            "per_tick_limit is 0": not self.per_tick_limit,
        }
        return next((cause for cause, applies in off.items() if applies), None)


class StartReason(StrEnum):
    """Why a rule covers nothing earlier."""

    CREATED = "was created"
    ENABLED = "was last enabled"
    SKIPPED = "had its backlog skipped"


@dataclass(frozen=True)
class Rule:
    rule_id: str
    project_id: str
    evaluator_id: str
    version: int
    subject_kind: SubjectKind
    calls_out: bool
    terms: RuleSettings
    created_at: datetime
    updated_at: datetime
    covers_from: datetime
    onset: StartReason
    runs_seen: int = 0
    """Counted since the settings last changed. A run counts again each time it grows and settles anew."""
    runs_matched: int = 0
    runs_selected: int = 0
    last_started_at: datetime | None = None
    last_unscored: Unscored | None = None
    """How its latest evaluation ended, unless that was with a score."""

    @property
    def is_on(self) -> bool:
        return self.terms.switched_off_by is None

    @property
    def idle(self) -> timedelta:
        return timedelta(seconds=self.terms.idle_seconds or 0)

    def due_at(self, settles_at: datetime, received_at: datetime) -> datetime:
        """When a subject may be scored, given when its latest run settles and last grew."""
        return max(settles_at, received_at + self.idle) + self.terms.delay_span

    def refs_of(self, run: Run) -> list[str]:
        """The subjects of this rule that the run is, holds or belongs to."""
        if self.subject_kind is SubjectKind.STEP:
            return [f"{run.run_id}/{step.span_id}" for step in self.terms.filters.steps_of(run)]
        if self.subject_kind is SubjectKind.SESSION:
            return [run.session_key] if run.session_key else []
        return [run.run_id]


def rule_id_of(version: Version, kind: SubjectKind) -> str:
    parts = [version.project_id, version.evaluator_id, version.version, kind]
    return f"rule-{digest(canonical_json(parts))[:16]}"


def checked_settings(terms: RuleSettings, version: Version, kind: SubjectKind) -> RuleSettings:
    """Returns the settings with their defaults filled in. Refuses a rule that could never give a score."""
    if kind not in _SAMPLED:
        raise Invalid("subject_kind", f"{kind} cannot be sampled. Use one of {', '.join(_SAMPLED)}.")
    conditions.require_any_version(terms.where)
    version.require_scoring("evaluator")
    if not version.config.can_answer(kind):
        reason = f"{version} reads what a {kind.noun} does not have, so every one would be unmeasured."
        hint = " An expression on a step must use `step` or `call`." if kind is SubjectKind.STEP else ""
        raise Invalid("subject_kind", reason + hint)
    if terms.paged and version.config.calls_out:
        raise Invalid("paged", f"{version} calls a model or a function, so each subject needs a workflow.")
    if terms.paged and terms.per_tick_limit not in (0, DEFAULT_PER_TICK_LIMIT):
        raise Invalid("per_tick_limit", "A paged rule scores all that is due. Leave this out, or `paged`.")
    if kind is not SubjectKind.SESSION and terms.idle_seconds is not None:
        raise Invalid("idle_seconds", f"Only a rule over {SubjectKind.SESSION} waits for idleness.")
    if kind is SubjectKind.SESSION and terms.idle_seconds is None:
        return terms.model_copy(update={"idle_seconds": DEFAULT_IDLE_SECONDS})
    return terms


def require_no_cycle(rules: Iterable[Rule]) -> None:
    """Refuses rules over runs that each wait for the result of the next, so that none could start."""
    waits_for: TopologicalSorter[str] = TopologicalSorter()
    for rule in rules:
        if rule.subject_kind is SubjectKind.RUN:
            waits_for.add(
                rule.evaluator_id, *(each.name for each in rule.terms.watched if not each.is_outside)
            )
    try:
        waits_for.prepare()
    except CycleError as cycle:
        chain = " selects by ".join(reversed(cycle.args[1]))
        raise Invalid(
            "where", f"The rules would form a cycle: {chain}. Remove one of these conditions."
        ) from None
