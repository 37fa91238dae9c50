"""An experiment's scores and digests, without content: all that summaries, comparisons and gates read.

A *trial* is one repetition of one item under one evaluator. It has a score, or a *gap* that says why not.
Written to a file, a scorecard is a baseline that a CI runner can keep beside the code.
"""

import json
import operator
from collections.abc import Callable, Mapping, Set
from enum import StrEnum
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, ValidationError, model_validator

from engine.datasets.items import MAX_ITEMS
from engine.evaluators.pairwise import WIN_RATE, PairResult
from engine.experiments.item_digests import ItemDigests
from engine.files.json_records import parse_json
from engine.files.problems import FileError, first_problem, shown
from engine.files.records import file_text
from engine.text import Text
from engine.validation import Invalid, Strict

_PAIR_RESULTS = [(each,) for each in PairResult]


class Score(NamedTuple):
    value: Annotated[float, Field(ge=0, le=1e18)]
    label: Literal["pass", "fail", "measured"]


class MissingScore(StrEnum):
    """Why a trial has no score: the target crashed or timed out, it never ran, or the evaluation's state."""

    CRASHED = "crashed"
    NOT_RUN = "not_run"
    RUNNING = "running"
    AWAITING_APPROVAL = "awaiting_approval"
    UNMEASURED = "unmeasured"
    WITHHELD = "withheld"
    OVER_BUDGET = "over_budget"
    FAILED = "failed"
    CANCELLED = "cancelled"
    ERASED = "erased"
    """Its item has been erased, before or after the experiment ran."""


class Picked(Strict):
    """The result of an evaluator that gives choices, and so no score."""

    choices: tuple[Text, ...] = ()


Trial = Score | Picked | MissingScore
Trials = Mapping[Text, tuple[Trial, ...]]


class EvaluatorScores(Strict):
    """One evaluator version's trials by item id. A trial that is left out has not been run.

    `digest` identifies the version; `version` is only shown. Only a measurement has a `unit`.
    `untraced` counts the answers that had no trace, for an evaluator that reads one.
    `evidence_cut` counts the scores whose judge did not see all of the evidence.
    `criteria` has each criterion's own trials, for a judge that has several.
    `against` is set for a pairwise judge, and names the experiment whose answers it was shown beside these.
    """

    name: Text
    digest: Text
    version: int | None = None
    unit: str | None = Field(default=None, pattern=r"^[A-Za-z0-9_ ]{1,40}$")
    untraced: int = Field(default=0, ge=0, exclude_if=operator.not_)
    evidence_cut: int = Field(default=0, ge=0, exclude_if=operator.not_)
    choices: tuple[Text, ...] = Field(default=(), exclude_if=operator.not_)
    against: Text | None = Field(default=None, exclude_if=operator.not_)
    trials: Trials
    criteria: Mapping[Text, Trials] = Field(default={}, exclude_if=operator.not_)

    def part(self, name: str) -> "EvaluatorScores | None":
        """One criterion or choice as scores of its own. A choice passes where it was picked.

        A pairwise judge also has the part `WIN_RATE`, which is each pair's points.
        """

        def as_score(trial: Trial) -> Trial:
            if not isinstance(trial, Picked):
                return trial
            if name == WIN_RATE and self.against:
                points = PairResult(trial.choices[0]).points
                return Score(points, "pass" if points else "fail")
            return Score(1, "pass") if name in trial.choices else Score(0, "fail")

        if name not in (*self.criteria, *self.choices) and not (name == WIN_RATE and self.against):
            return None
        trials = {
            item_id: tuple(map(as_score, each))
            for item_id, each in self.criteria.get(name, self.trials).items()
        }
        return self.model_copy(
            update={"name": f"{self.name}/{name}", "trials": trials, "choices": (), "criteria": {}}
        )

    def with_trials(self, change: Callable[[Trials], Trials]) -> Self:
        """A copy in which its trials, and each criterion's, have been through `change`."""
        criteria = {name: change(trials) for name, trials in self.criteria.items()}
        return self.model_copy(update={"trials": change(self.trials), "criteria": criteria})

    def of_items(self, item_ids: Set[str]) -> Self:
        return self.with_trials(lambda trials: {key: trials[key] for key in sorted(item_ids & trials.keys())})

    @property
    def is_measurement(self) -> bool:
        """Whether it measures time, cost or errors, where less is better."""
        return self.unit is not None

    @model_validator(mode="after")
    def _scores_fit_their_kind(self) -> Self:
        for item_id, trials in (
            pair for each in (self.trials, *self.criteria.values()) for pair in each.items()
        ):
            for trial in trials:
                if not isinstance(trial, MissingScore) and isinstance(trial, Picked) != bool(self.choices):
                    raise Invalid(
                        "trials", f"{shown(item_id)} must have choices exactly if its evaluator does."
                    )
                if self.against and isinstance(trial, Picked) and trial.choices not in _PAIR_RESULTS:
                    raise Invalid("trials", f"{shown(item_id)} must have one of {', '.join(PairResult)}.")
                if isinstance(trial, Score) and (
                    (trial.label == "measured") != self.is_measurement
                    or (trial.value > 1 and not self.is_measurement)
                ):
                    raise Invalid(
                        "trials",
                        f"{shown(item_id)} has {trial.value}, {trial.label}. An evaluator with a unit gives "
                        "the label measured; any other gives pass or fail, and a score from 0 to 1.",
                    )
        return self


class Scorecard(Strict):
    """One experiment's scores. `name` is the experiment's, and `item_count` the size of its dataset.

    `unfinished` means that it was running or cancelled, and `forced` that it was promoted with force.
    `shuffle_seed` is set if it was allowed to stop early. `items` is empty in a file from the first release.
    `tag_names` is its only text from the items besides their ids, and is set only for a gate with `each_tag`.
    """

    format: Literal["jurat.scorecard/1"] = "jurat.scorecard/1"
    name: Text
    dataset_digest: Text
    metadata_digest: Text | None = Field(default=None, exclude_if=operator.not_)
    conversation_digest: Text | None = Field(default=None, exclude_if=operator.not_)
    simulator_digest: Text | None = Field(default=None, exclude_if=operator.not_)
    item_count: int = Field(ge=1, le=MAX_ITEMS)
    repetitions: int = Field(default=1, ge=1)
    unfinished: bool = Field(default=False, exclude_if=operator.not_)
    forced: bool = Field(default=False, exclude_if=operator.not_)
    shuffle_seed: Text | None = Field(default=None, exclude_if=operator.not_)
    stopped_early: bool = Field(default=False, exclude_if=operator.not_)
    tag_names: tuple[Text, ...] = Field(default=(), exclude_if=operator.not_)
    evaluators: tuple[EvaluatorScores, ...] = Field(min_length=1)
    items: Mapping[Text, ItemDigests] = Field(default={}, exclude_if=operator.not_)

    @model_validator(mode="after")
    def _trials_fit_the_experiment(self) -> Self:
        if len({each.name for each in self.evaluators}) < len(self.evaluators):
            raise Invalid("evaluators", "Two have the same name. Keep one version of each evaluator.")
        if len({item_id for each in self.evaluators for item_id in each.trials}) > self.item_count:
            raise Invalid("item_count", f"More than {self.item_count} items have trials.")
        if self.items and (
            len(self.items) != self.item_count
            or any(each.trials.keys() - self.items.keys() for each in self.evaluators)
        ):
            raise Invalid("items", f"It must list all {self.item_count} items, and so each that has trials.")
        if any(len(trials) > self.repetitions for each in self.evaluators for trials in each.trials.values()):
            raise Invalid("repetitions", f"An item has more than {self.repetitions} trials.")
        return self


def write_scorecard(card: Scorecard) -> bytes:
    """JSON with a line for each item, in the order of their ids, so that a diff shows which ones moved."""

    def opened(fields: Mapping[str, object], last: str) -> str:
        return f'{json.dumps(fields, ensure_ascii=False)[:-1]}, "{last}": '

    def listed(trials: Mapping[str, object]) -> str:
        lines = (f"    {json.dumps(key)}: {json.dumps(trials[key], default=dict)}" for key in sorted(trials))
        return "{\n" + ",\n".join(lines) + "\n  }"

    evaluators = []
    for each in card.evaluators:
        head = opened(each.model_dump(exclude={"trials", "criteria"}), "trials")
        criteria = ", ".join(
            f"{json.dumps(name)}: {listed(trials)}" for name, trials in each.criteria.items()
        )
        evaluators.append(
            f"  {head}{listed(each.trials)}" + (f', "criteria": {{{criteria}}}}}' if criteria else "}")
        )
    head = opened(card.model_dump(exclude={"evaluators", "items"}), "evaluators")
    items = f', "items": {listed(card.model_dump(include={"items"})["items"])}' if card.items else ""
    return (f"{head}[\n" + ",\n".join(evaluators) + f"\n]{items}}}\n").encode()


def read_scorecard(data: bytes) -> Scorecard:
    """Parses a baseline file, or raises FileError."""
    try:
        return Scorecard.model_validate(parse_json(file_text(data)))
    except ValidationError as error:
        raise FileError(
            f"The file is not a baseline ({first_problem(error)}). Export the baseline again."
        ) from None
