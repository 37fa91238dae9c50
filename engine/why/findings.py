"""The answer to "why did it change?". It holds names, values of metadata and counts, and no content."""

from dataclasses import dataclass, field
from enum import StrEnum

from engine.statistics.intervals import Interval

_IN_ALERT = 3


class Outcome(StrEnum):
    EXPLAINED = "explained"
    UNEXPLAINED = "unexplained"
    """The figure changed, and no slice stands out."""
    NO_CHANGE = "no_change"
    TOO_LITTLE_DATA = "too_little_data"


class Kind(StrEnum):
    CHANGED = "changed"
    """The slice itself got worse, or better, by more than the rest."""
    TRAFFIC = "traffic"
    """Its share of the results moved, and it scores differently from the rest."""
    NEW = "new"
    """It is only on the later side, and scores differently from the rest there."""
    REPLACED = "replaced"
    """It is on nearly all of one side and nearly none of the other, so it cannot be told from time."""
    CRITERION = "criterion"
    """One criterion moved, and not all of them did."""
    JUDGE = "judge"
    COVERAGE = "coverage"
    EVIDENCE_CUT = "evidence_cut"


@dataclass(frozen=True)
class SideFigures:
    count: int
    """How many results `mean` covers."""
    mean: float | None
    """A pass rate is the mean of ones and zeros."""
    share: float | None
    """Its part of all the results on that side."""


@dataclass(frozen=True)
class Finding:
    kind: Kind
    name: str
    value: str
    sentence: str
    before: SideFigures
    after: SideFigures
    p_value: float
    """Before the correction for the number of tests, which it has passed."""
    effect: float | None = None
    """About how far it moved the overall figure."""
    overlaps: list[str] = field(default_factory=list)
    """Slices that share its runs, and explain nothing more."""
    slice: str | None = None
    """What `GET /evaluation/why/runs` takes to list its runs."""
    example_run_ids: list[str] = field(default_factory=list)
    runs_url: str | None = None


@dataclass(frozen=True)
class Explanation:
    summary: str
    outcome: Outcome
    measure: str
    """What was compared, such as `pass rate`."""
    before: SideFigures
    after: SideFigures
    change: Interval | None
    """`after` less `before`, at 99%."""
    slices: list[Finding]
    """Strongest first."""
    scoring: list[Finding]
    """Changes in how subjects were scored: of the judge, of coverage or of cut evidence."""
    slices_tried: int
    notes: list[str]

    def for_alert(self) -> "AlertFindings":
        def brief(findings: list[Finding]) -> list[BriefFinding]:
            return [BriefFinding(f.kind, f.name, f.value, f.sentence) for f in findings[:_IN_ALERT]]

        return AlertFindings(self.summary, self.outcome, brief(self.slices), brief(self.scoring), self.notes)


@dataclass(frozen=True)
class BriefFinding:
    kind: Kind
    name: str
    value: str
    sentence: str


@dataclass(frozen=True)
class AlertFindings:
    """What a monitor keeps and sends. It names no run, session or user, so erasure need not reach it."""

    summary: str
    outcome: Outcome
    slices: list[BriefFinding]
    scoring: list[BriefFinding]
    notes: list[str]
