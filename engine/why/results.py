"""The results that are compared, and the slices that they fall into.

There are two *sides*: an earlier and a later window, or a baseline and an experiment. A *slice* is the
results whose runs share one value of one attribute, such as `release=1.5`.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from engine.traces.step_values import PREFIX
from engine.traces.users import USER_ID

MAX_RESULTS = 50_000
"""The most subjects that are read of each side."""
MAX_VALUES = 50
"""Of each attribute, only so many of the commonest values are tried."""
MIN_COUNT = 5
"""The fewest independent results that any figure is tested on."""

JUDGE_VERSION, JUDGE_MODEL, EVIDENCE_CUT = "judge:version", "judge:model", "judge:evidence"
RELEASE = "release"
CRITERION = "criterion:failed"
TAG, CRASHED = "item:tag", "item:answer"
SESSION = "session_key"
ONE_BUSY = "one busy"
NO_SCORE = "coverage:no_score"
"""Its value is `earlier` or `later`. It is only listed, and never tested."""
SCORED = "coverage:scored"
"""The same, for all the results of a side."""
_SOURCES = {USER_ID: "user", SESSION: "session"}
_LONGEST_SESSION = 100


class Slice(NamedTuple):
    attribute: str
    """For an attribute of a run, its name in a `where`."""
    value: str

    @property
    def name(self) -> str:
        if self.attribute == CRITERION:
            return "criterion"
        return _SOURCES.get(self.attribute) or self.attribute.removeprefix(PREFIX).removeprefix("item:")

    @property
    def shown_value(self) -> str:
        """An alert carries this, so it never says which user or session."""
        return ONE_BUSY if self.is_source else self.value

    @property
    def is_source(self) -> bool:
        """Whether it is one user or one session."""
        return self.attribute in _SOURCES

    @property
    def is_of_run(self) -> bool:
        return not self.attribute.startswith(("judge:", "item:", "result:", CRITERION))

    @property
    def is_of_judge(self) -> bool:
        return self.attribute in (JUDGE_VERSION, JUDGE_MODEL, EVIDENCE_CUT)

    @property
    def condition(self) -> str:
        return f"{self.attribute}={self.value}"

    def __str__(self) -> str:
        return describe(self.name, self.shown_value)


def describe(name: str, value: str) -> str:
    return f"{value} {name}" if value == ONE_BUSY and name in _SOURCES.values() else f"{name}={value}"


class Result(NamedTuple):
    later: bool
    value: float | None
    """None if the subject has no score. A pass is 1, and a fail is 0."""
    cluster: str | None = None
    """Its session or dataset item. Results that share one are not independent."""
    state: str = "scored"
    subject_ref: str = ""
    run_id: str | None = None


@dataclass(frozen=True)
class Measure:
    """What the results' values are, for sentences: "the {name} fell"."""

    name: str = "pass rate"
    is_share: bool = True
    is_bounded: bool = True
    """Its values run from 0 to 1."""
    unit: str | None = None
    subjects: str = "runs"


@dataclass
class Results:
    rows: list[Result]
    measure: Measure = Measure()
    paired: bool = False
    """Both sides have the same clusters, as two experiments have the same items."""
    slices: defaultdict[Slice, list[int]] = field(default_factory=lambda: defaultdict(list))
    """Each slice's positions in `rows`. Those of `CRITERION` are the results that fail the criterion."""
    known: dict[str, list[int]] = field(default_factory=dict)
    """For a classifier, the rows that it classified, and for the user, those not erased."""
    without_run: list[int] = field(default_factory=list)
    """The rows whose run was deleted or never arrived. Nothing is known of its attributes."""
    arrived: tuple[int, int] | None = None
    """How many runs each side has, evaluated or not."""
    notes: list[str] = field(default_factory=list)

    def add(self, attribute: str, value: str, positions: Iterable[int]) -> None:
        self.slices[Slice(attribute, value)].extend(positions)

    def counted_in(self, part: Slice) -> list[Result]:
        """The slice's results on the later side, or on the earlier if it has none there."""
        if part.attribute in (NO_SCORE, SCORED):
            side = (row for row in self.rows if row.later == (part.value == "later"))
            return [row for row in side if (row.value is None) == (part.attribute == NO_SCORE)]
        rows = [row for at in self.slices.get(part, ()) if (row := self.rows[at]).value is not None]
        return [row for row in rows if row.later] or rows


def shared_keys(rows: list[Result]) -> set[str]:
    """The session keys that cannot be one conversation each, such as a constant that every run was given."""
    sizes = Counter(row.cluster for row in rows if row.cluster != row.run_id)
    most = max(_LONGEST_SESSION, len(rows) / 20)
    return {key for key, size in sizes.items() if key is not None and (size > most or size == len(rows))}
