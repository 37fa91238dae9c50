"""The question that `why` is asked, and the answer that it gives."""

from dataclasses import dataclass, field, fields
from datetime import datetime
from urllib.parse import urlencode

from engine.evaluations.subjects import SubjectKind
from engine.scores.conditions import show_condition
from engine.validation import Invalid
from engine.why.findings import Explanation

_OF_MONITOR = {"monitor_id", "since", "until"}
_OF_EXPERIMENTS = {
    "experiment_id",
    "baseline_id",
    "evaluator_id",
    "version",
    "criterion",
    "choice",
    "statistic",
}


@dataclass(frozen=True)
class WhyQuery:
    evaluator_id: str | None = None
    version: int | None = None
    score: str | None = None
    subject_kind: SubjectKind | None = None
    criterion: str | None = None
    choice: str | None = None
    statistic: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    where: dict[str, str] = field(default_factory=dict)
    monitor_id: str | None = None
    experiment_id: str | None = None
    baseline_id: str | None = None

    def __post_init__(self) -> None:
        given = self._given().keys()
        if not given & {"evaluator_id", "score", "monitor_id", "experiment_id"}:
            raise Invalid(
                "evaluator_id", "Name an evaluator, an outside `score`, a monitor or an experiment."
            )
        if self.monitor_id and (extra := sorted(given - _OF_MONITOR)):
            raise Invalid(extra[0], "A monitor already says what to compare. Leave this out.")
        if self.experiment_id and (extra := sorted(given - _OF_EXPERIMENTS)):
            raise Invalid(extra[0], "Two experiments are compared whole, as they were run. Leave this out.")
        if self.baseline_id and not self.experiment_id:
            raise Invalid("experiment_id", "Name the experiment to compare with this baseline.")
        if self.score and (extra := sorted(given & {"evaluator_id", "version", "criterion"})):
            raise Invalid(extra[0], "An outside score belongs to no evaluator. Leave this out.")
        if self.since and self.until and self.until <= self.since:
            raise Invalid("until", "It must be later than `since`.")

    @property
    def watched(self) -> str:
        name = f"{self.evaluator_id}@{self.version}" if self.version else self.evaluator_id
        return "/".join(filter(None, (name or f"score:{self.score}", self.criterion, self.choice)))

    def encoded(self, **more: str) -> str:
        """The query string that asks this again."""
        times = {
            name: at.isoformat().replace("+00:00", "Z")
            for name in ("since", "until")
            if (at := getattr(self, name))
        }
        where = [show_condition(name, value) for name, value in self.where.items()]
        kind = {"subject_kind": self.subject_kind.noun} if self.subject_kind else {}
        return urlencode(self._given() | times | kind | {"where": where} | more, doseq=True)

    def _given(self) -> dict[str, object]:
        return {each.name: value for each in fields(self) if (value := getattr(self, each.name))}


@dataclass(frozen=True)
class Side:
    """A window, which ends just before `until`, or an experiment."""

    since: datetime | None = None
    until: datetime | None = None
    experiment_id: str | None = None


@dataclass(frozen=True)
class Why(Explanation):
    watched: str
    """Such as `grounded@1/tone` or `score:thumbs`."""
    earlier: Side
    later: Side
