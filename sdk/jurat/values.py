"""What the client returns. Each value has the server's whole answer in `raw`, new fields included."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from datetime import datetime
from types import UnionType
from typing import Any, Self, get_args, get_origin

from jurat.client import Json
from jurat.errors import JuratError


@dataclass(frozen=True, kw_only=True)
class Value:
    raw: Mapping[str, Json] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def from_json(cls, answer: Mapping[str, Json]) -> Self:
        known = {f.name: _typed(f.type, answer[f.name]) for f in fields(cls) if f.name in answer}
        return cls(**known | {"raw": answer})


def _typed(kind: Any, value: Json) -> Any:
    if value is None:
        return None
    if isinstance(kind, UnionType):
        return _typed(get_args(kind)[0], value)
    if get_origin(kind) is tuple:
        return tuple(_typed(get_args(kind)[0], member) for member in value)
    if kind is datetime:
        return datetime.fromisoformat(value)
    return kind.from_json(value) if isinstance(kind, type) and issubclass(kind, Value) else value


@dataclass(frozen=True, kw_only=True)
class EvaluatorVersion(Value):
    """As text it is NAME@VERSION."""

    evaluator_id: str
    version: int

    def __str__(self) -> str:
        return f"{self.evaluator_id}@{self.version}"


@dataclass(frozen=True, kw_only=True)
class Result(Value):
    """It is true if it passed and false if it failed. Asking that of any other result is an error."""

    label: str
    score: float | None
    """None only for a classifier, which gives `choices`."""
    choices: tuple[str, ...]
    unit: str | None
    explanation: str | None
    stale: bool

    @property
    def passed(self) -> bool:
        return self.label == "pass"

    def __bool__(self) -> bool:
        if self.label not in ("pass", "fail"):
            raise JuratError(f"A {self.label} result neither passes nor fails. Test its score or choices.")
        return self.passed


@dataclass(frozen=True, kw_only=True)
class Evaluation(Value):
    """Only one whose `state` is `scored` has a `result`. For any other that has ended, `reason` says why."""

    evaluation_id: str
    evaluator: EvaluatorVersion
    subject_ref: str
    state: str
    result: Result | None
    reason: str | None
    finished_at: datetime | None

    def __bool__(self) -> bool:
        """That of its result, and false while it has none."""
        return bool(self.result)


@dataclass(frozen=True, kw_only=True)
class Feedback(Value):
    id: str
    name: str
    value: bool | float | str
    run_id: str | None
    span_id: str | None
    session_key: str | None
    comment: str | None
    received_at: datetime


@dataclass(frozen=True, kw_only=True)
class DatasetVersion(Value):
    """As text it is NAME@VERSION."""

    dataset_id: str
    version: int
    digest: str
    item_count: int
    created_at: datetime

    def __str__(self) -> str:
        return f"{self.dataset_id}@{self.version}"


@dataclass(frozen=True, kw_only=True)
class TakenRun(Value):
    run_id: str
    change: str
    item_id: str | None = None
    notes: tuple[str, ...] = ()
    """Why it was skipped, or how its item differs from what happened."""


@dataclass(frozen=True, kw_only=True)
class AddedRuns(Value):
    version: DatasetVersion
    created: bool
    """False if the dataset had them all."""
    runs: tuple[TakenRun, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Dataset(Value):
    dataset_id: str
    newest: DatasetVersion
    baseline: str | None
    """The experiment that was promoted for it."""


@dataclass(frozen=True, kw_only=True)
class DatasetItem(Value):
    id: str
    input: Json
    expected_output: Json = None
    expected_tools: tuple[str, ...] | None = None
    reference_context: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    history: tuple[Json, ...] = ()
    recorded_tool_calls: tuple[Json, ...] = ()
    follow_ups: tuple[str, ...] = ()
    simulated_user: Json = None
    source_run_id: str | None = None
    metadata: Mapping[str, Json] = field(default_factory=dict)
    erased: bool = False
    """It has lost its content, and is put to no agent."""
    withheld: Mapping[str, str] = field(default_factory=dict)
    """Each field that this key may not read, with the reason."""

    def as_json(self) -> dict[str, Json]:
        """The item as a dataset's file would hold it."""
        if why := next(iter(self.withheld.values()), None):
            raise JuratError(
                f"A part of the item {self.id} was withheld, so it would ask another thing. {why}"
            )
        named = (f for f in fields(self) if f.name not in ("raw", "withheld"))
        return {f.name: value for f in named if (value := getattr(self, f.name)) != f.default}


@dataclass(frozen=True, kw_only=True)
class Progress(Value):
    """Counts of answers."""

    expected: int
    answered: int
    ended: int
    crashed: int


@dataclass(frozen=True, kw_only=True)
class Experiment(Value):
    experiment_id: str
    state: str
    dataset: DatasetVersion
    evaluators: tuple[EvaluatorVersion, ...]
    repetitions: int
    progress: Progress
    stopped_early: bool
    is_baseline: bool
    created_at: datetime


@dataclass(frozen=True, kw_only=True)
class Interval(Value):
    """An estimate with its 95% bounds. A bound is None if the data cannot give it."""

    estimate: float
    low: float | None
    high: float | None


@dataclass(frozen=True, kw_only=True)
class Coverage(Value):
    items: int
    measured: int
    gaps: Mapping[str, int]
    """How many answers have no score, by reason."""


@dataclass(frozen=True, kw_only=True)
class Summary(Value):
    evaluator: str
    unit: str | None
    coverage: Coverage
    mean: Interval | None
    pass_rate: Interval | None
    p95: float | None


@dataclass(frozen=True, kw_only=True)
class FailingItem(Value):
    """An item that passed an evaluator in only `passed` of its `trials`."""

    evaluator: str
    item_id: str
    status: str
    """`broken`, `flaky` or `added` if the gate says so, and otherwise `failing` or `unscored`."""
    passed: int
    trials: int

    @property
    def fault(self) -> str:
        return f"{self.status} on {self.evaluator} (passed {self.passed} of {self.trials})"

    def __str__(self) -> str:
        return f"{self.item_id}: {self.fault}"
