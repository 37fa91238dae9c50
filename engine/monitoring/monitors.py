"""A monitor's configuration and state, and the rule for when it fires and resolves.

A monitor holds the mean, pass rate or a percentile of a sliding *window* to a floor or a ceiling. It is asked
again at every tick, so a 95% interval would sooner or later page someone on noise alone. It therefore fires
only when the limit is crossed with 99.9% confidence, and resolves only when the limit is met with 95%
confidence. Between the two it keeps its verdict, which stops it from flapping.

A percentile is held as a share, as in a gate: "p95 at most 2 s" means that 95% of values are at most 2 s.
"""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Annotated, Literal, Self

from pydantic import Field, StrictBool, StrictFloat, StrictInt, field_validator, model_validator

from engine.access import Name
from engine.evaluations.subjects import SubjectKind
from engine.evaluators.choices import ChoiceName
from engine.evaluators.versions import Definition, VersionRef
from engine.monitoring.events import EventType, WebhookEvent
from engine.monitoring.summaries import Ranking, Tally, part_of
from engine.scores.conditions import WhereValue, require_any_version
from engine.scores.outside import ScoreName, ValueType
from engine.short_names import long_name
from engine.statistics.claims import Statistic, percent_of
from engine.statistics.intervals import Interval, Sample, Scale, lower_bound, upper_bound
from engine.text import Text
from engine.times import parse_duration
from engine.traces.runs import RunStatus
from engine.validation import OMIT_IF_EMPTY, Invalid, OrDollars, Strict, check_dollars
from engine.why.findings import AlertFindings

FIRING_TAIL = 0.001
RESOLVING_TAIL = 0.05


class MonitorState(StrEnum):
    OK = "ok"
    FIRING = "firing"
    NO_DATA = "no_data"


@dataclass(frozen=True, slots=True)
class Threshold:
    """A monitor's limit. `scale` is SCORE for a pass rate or a mean score, and MEASUREMENT otherwise."""

    side: Literal["floor", "ceiling"]
    limit: float
    min_count: int
    scale: Scale = Scale.SCORE

    def is_met_by(self, value: float) -> bool:
        return value >= self.limit if self.side == "floor" else value <= self.limit


@dataclass(frozen=True, slots=True)
class MonitorStatus:
    """A monitor's state. `breached` survives NO_DATA, so that a lull does not pass for a recovery."""

    state: MonitorState = MonitorState.NO_DATA
    breached: bool = False


def next_status(threshold: Threshold, window: Sample, previous: MonitorStatus) -> MonitorStatus:
    """Returns the status for this window. For a pass rate, the window is `Sample.from_passes(...)`."""
    if window.count < max(threshold.min_count, 1):
        return MonitorStatus(MonitorState.NO_DATA, previous.breached)
    breached = not _recovered(threshold, window) if previous.breached else _crossed(threshold, window)
    return MonitorStatus(MonitorState.FIRING if breached else MonitorState.OK, breached)


def _crossed(threshold: Threshold, window: Sample) -> bool:
    if threshold.side == "floor":
        return upper_bound(window, threshold.scale, FIRING_TAIL) < threshold.limit
    return lower_bound(window, threshold.scale, FIRING_TAIL) > threshold.limit


def _recovered(threshold: Threshold, window: Sample) -> bool:
    # A window without one value past the limit counts too: no interval can show a floor of 100%.
    if threshold.side == "floor":
        return max(lower_bound(window, threshold.scale, RESOLVING_TAIL), window.smallest) >= threshold.limit
    return min(upper_bound(window, threshold.scale, RESOLVING_TAIL), window.largest) <= threshold.limit


_WATCHABLE = (SubjectKind.RUN, SubjectKind.STEP, SubjectKind.SESSION)
_EVENTS = {
    MonitorState.FIRING: EventType.MONITOR_FIRING,
    MonitorState.OK: EventType.MONITOR_RESOLVED,
    MonitorState.NO_DATA: EventType.MONITOR_NO_DATA,
}


class MonitorConfig(Strict):
    monitor_id: Name
    evaluator: VersionRef | None = None
    score: Annotated[ScoreName | None, OMIT_IF_EMPTY] = None
    """The name of an outside score, in place of an evaluator."""
    criterion: Annotated[Text | None, OMIT_IF_EMPTY] = None
    choice: Annotated[ChoiceName | None, OMIT_IF_EMPTY] = None
    """Watches the share of subjects that have this choice, or this word as their outside score."""
    subject_kind: SubjectKind = SubjectKind.RUN
    statistic: Statistic | None = None
    """The default is the pass rate, or the mean for a measurement, a choice or an outside score."""
    window: str = "1h"
    floor: Annotated[StrictFloat, OrDollars] | None = None
    ceiling: Annotated[StrictFloat, OrDollars] | None = None
    min_count: Annotated[StrictInt, Field(ge=1, le=10**9)] = 30
    where: dict[Text, WhereValue] = Field({}, max_length=20)
    enabled: Annotated[StrictBool, Field(exclude_if=lambda enabled: enabled)] = True
    """False pauses it: it is not checked, and sends no webhook."""

    @field_validator("window")
    @classmethod
    def _is_a_span(cls, window: str) -> str:
        if not timedelta(minutes=1) <= parse_duration(window) <= timedelta(days=90):
            raise ValueError(f"A window is between 1m and 90d long, and {window} is not.")
        return window.strip()

    @field_validator("where")
    @classmethod
    def _can_match(cls, where: dict[str, str]) -> dict[str, str]:
        if "status" in where and long_name(where["status"], RunStatus) not in tuple(RunStatus):
            raise ValueError(f"No run has the status {where['status']!r}. Use completed or failed.")
        require_any_version(where)
        return where

    @model_validator(mode="after")
    def _has_one_limit(self) -> Self:
        if (self.floor is None) == (self.ceiling is None):
            raise Invalid("floor", "Give either a `floor` or a `ceiling`. For both, make two monitors.")
        if self.subject_kind not in _WATCHABLE:
            raise Invalid("subject_kind", f"A monitor watches one of {', '.join(_WATCHABLE)}.")
        if (self.evaluator is None) == (self.score is None):
            raise Invalid("evaluator", "Give either an `evaluator`, or the name of an outside `score`.")
        if self.score and self.criterion:
            raise Invalid("criterion", "An outside score has no criteria. Remove this.")
        if (self.percent, self.ceiling is None) in ((0, False), (100, True)):
            raise Invalid("statistic", "p0 takes only a floor, and p100 only a ceiling.")
        if self.choice and self.percent is not None:
            raise Invalid("statistic", "A choice has a share, and no percentile. Remove this.")
        return self

    @property
    def percent(self) -> float | None:
        return percent_of(self.statistic or "mean")

    @property
    def watched(self) -> str:
        """What it watches, such as `grounded@1/tone` or `score:thumbs`."""
        return "/".join(
            filter(None, (str(self.evaluator or f"score:{self.score}"), self.criterion, self.choice))
        )

    @property
    def value_types(self) -> tuple[ValueType, ...]:
        """The types of outside score that it reads. Empty if it watches an evaluator."""
        if self.score is None or self.choice:
            return (ValueType.WORD,) if self.score else ()
        return (
            (ValueType.BOOLEAN,) if self.statistic == "pass_rate" else (ValueType.BOOLEAN, ValueType.NUMBER)
        )

    @property
    def span(self) -> timedelta:
        return parse_duration(self.window)

    def fitted_to(self, definition: Definition | None) -> Self:
        """Returns a copy with `statistic` filled in. Raises Invalid if it could never fire.

        `definition` is None for an outside score, whose numbers may have any range.
        """
        unit = definition.config.measures_in if definition else None
        if definition:
            self._require_answerable(definition)
        statistic = self.statistic or ("mean" if unit or self.choice or self.score else "pass_rate")
        check_dollars("floor", self.floor, unit)
        check_dollars("ceiling", self.ceiling, unit)
        if definition or self.choice or statistic == "pass_rate":
            self._require_in_range(is_share=not unit)
        return self.model_copy(update={"statistic": statistic})

    def _require_answerable(self, definition: Definition) -> None:
        config = definition.config
        if config.measures_in and self.statistic == "pass_rate":
            raise Invalid("statistic", "A measurement neither passes nor fails. Use `mean` or a percentile.")
        if self.evaluator and not config.can_answer(self.subject_kind):
            raise Invalid("subject_kind", f"{self.evaluator.evaluator_id} scores no {self.subject_kind}.")
        if part_of(config, self.criterion, self.choice) is None and config.categories:
            raise Invalid("choice", f"Name the choice whose share to watch: {', '.join(config.categories)}.")

    def _require_in_range(self, is_share: bool) -> None:
        if self.floor is not None and self.floor <= 0:
            raise Invalid("floor", "Nothing can fall below it. Give a floor above 0.")
        if self.ceiling is not None and self.ceiling < 0:
            raise Invalid("ceiling", "Everything is above it. Give a ceiling of 0 or more.")
        if is_share and ((self.floor or 0) > 1 or (self.ceiling or 0) >= 1):
            reason = "Scores and pass rates run from 0 to 1. Write 90% as 0.9."
            raise Invalid("floor" if self.floor else "ceiling", reason)

    def value_in(self, tally: Tally, ranking: Ranking | None = None) -> Interval | None:
        """A percentile has no bounds. What decides is the interval of the share within the limit."""
        if ranking:
            return None if ranking.percentile is None else Interval(ranking.percentile, None, None)
        return tally.pass_rate if self.statistic == "pass_rate" else tally.mean

    def claim_in(self, tally: Tally, ranking: Ranking | None) -> tuple[Threshold, Sample]:
        """The limit to test, and the values to test it on."""
        if ranking and self.percent is not None:
            share = self.percent / 100 if self.floor is None else 1 - self.percent / 100
            return Threshold("floor", share, self.min_count), Sample.from_passes(
                ranking.within, ranking.count
            )
        return self.threshold(tally.scale), tally.passes if self.statistic == "pass_rate" else tally.scores

    def threshold(self, scale: Scale) -> Threshold:
        if self.floor is not None:
            return Threshold("floor", self.floor, self.min_count, scale)
        return Threshold("ceiling", self.ceiling or 0, self.min_count, scale)


@dataclass(frozen=True)
class Monitor:
    project_id: str
    config: MonitorConfig
    """The validated config, with its statistic filled in and its version as a number."""
    configured_at: datetime
    state: MonitorState
    breached: bool
    announced: MonitorState
    """What webhooks were last told. Until they are told anything, they take it to be `ok`."""
    changed_at: datetime
    findings: AlertFindings | None = None
    """What explained the change when it began to fire. None in any other state, or if that took too long."""

    def after(self, tally: Tally, now: datetime, ranking: Ranking | None = None) -> "Monitor":
        """Returns the monitor's next state given its window's tally.

        It equals this one if nothing changed.
        """
        config = self.config
        status = next_status(*config.claim_in(tally, ranking), MonitorStatus(self.state, self.breached))
        filling = status.state is MonitorState.NO_DATA and now < self.configured_at + config.span
        announced = self.announced if filling else status.state
        after = replace(self, state=status.state, breached=status.breached, announced=announced)
        return self if after == self else replace(after, changed_at=now, findings=None)

    def event(self, tally: Tally, ranking: Ranking | None = None) -> WebhookEvent:
        """Returns the webhook event for the state that was just announced."""
        config = self.config
        data = {
            **config.model_dump(exclude={"where"}),
            "value": config.value_in(tally, ranking),
            "scored": tally.scored,
            **({"why": self.findings} if self.state is MonitorState.FIRING else {}),
        }
        return WebhookEvent(
            _EVENTS[self.announced],
            f"{config.monitor_id} {self.changed_at}",
            data,
            f"/monitors/{config.monitor_id}",
        )


@dataclass(frozen=True)
class OlderPart:
    """The totals of a monitor's window before the minute `until`, as a worker last read them."""

    config: MonitorConfig
    until: int
    tally: Tally
    ranking: Ranking | None
    expires_at: float
