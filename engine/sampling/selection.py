"""Which runs a rule or a backfill takes: agent runs that pass its filters and fall under its rate."""

from collections.abc import Collection, Mapping
from enum import StrEnum
from typing import Annotated

from pydantic import Field, StrictBool

from engine.scores import conditions
from engine.scores.conditions import WhereValue
from engine.short_names import long_name
from engine.text import Text, digest
from engine.traces import users
from engine.traces.runs import Operation, Run, RunStatus, Step
from engine.validation import OMIT_IF_EMPTY, Strict, Threshold

_Value = Annotated[Text, Field(max_length=1000)]
_DRAWS = 2**64
_OF_A_STEP = ("tool_name", "canonical_operation")


def draw(ref: str) -> float:
    """A subject's fixed place from 0 to 1. Nothing else enters it, so rates nest."""
    return _drawn(ref) / _DRAWS


def is_sampled(ref: str, rate: float) -> bool:
    return _drawn(ref) < rate * _DRAWS


def _drawn(ref: str) -> int:
    return int(digest(ref)[:16], 16)


class Exclusion(StrEnum):
    EVALUATION_CALL = "evaluation_call"
    EXPERIMENT_RUN = "experiment_run"
    NOT_AN_AGENT_RUN = "not_an_agent_run"
    PROVIDER_SPAN_ONLY = "provider_span_only"


class Filters(Strict):
    service: _Value | None = None
    environment: _Value | None = None
    agent_name: _Value | None = None
    status: RunStatus | None = None
    tool_name: Annotated[_Value | None, OMIT_IF_EMPTY] = None
    canonical_operation: Annotated[Operation | None, OMIT_IF_EMPTY] = None
    """These two describe a step. A run passes them if one of its steps does."""

    @property
    def of_run(self) -> dict[str, str]:
        return self.model_dump(exclude_none=True, exclude=set(_OF_A_STEP))

    @property
    def of_step(self) -> dict[str, str]:
        return self.model_dump(exclude_none=True, include=set(_OF_A_STEP))

    def steps_of(self, run: Run) -> list[Step]:
        wanted = self.of_step.items()
        return [step for step in run.steps if all(getattr(step, name) == value for name, value in wanted)]


class Selection(Strict):
    sampling_rate: Threshold
    filters: Filters = Filters()
    where: Annotated[Mapping[_Value, WhereValue], Field(max_length=20)] = {}
    """Values by name, of the operator's metadata attributes or of scores. See `engine.scores.conditions`."""
    include_provider_span_only: StrictBool = False

    @property
    def wanted(self) -> list[tuple[str, str]]:
        return [*self.filters.model_dump(exclude_none=True).items(), *self.where.items()]

    def describe(self, names: Collection[str] | None = None) -> str:
        """Its filters as people write them, or only the named ones."""
        pairs = (pair for pair in self.wanted if names is None or pair[0] in names)
        return ", ".join(conditions.show_condition(*pair) for pair in pairs)

    def admits(self, run: Run, experiment_run: bool, scores_met: Collection[str] = ()) -> bool:
        return self.exclusion(run, experiment_run) is None and not self.mismatches(run, scores_met)

    def exclusion(self, run: Run, experiment_run: bool) -> Exclusion | None:
        if run.evaluation_call:
            return Exclusion.EVALUATION_CALL
        if experiment_run:
            return Exclusion.EXPERIMENT_RUN
        if not run.step_count:
            return Exclusion.NOT_AN_AGENT_RUN
        if run.provider_span_only and not self.include_provider_span_only:
            return Exclusion.PROVIDER_SPAN_ONLY
        return None

    def mismatches(self, run: Run, scores_met: Collection[str] = ()) -> list[str]:
        """The names of the filters that the run fails. `scores_met` names the score conditions it meets."""
        own = {
            name: getattr(run, name) for name in ("session_key", *Filters.model_fields.keys() - _OF_A_STEP)
        }
        of_step = self.filters.of_step
        steps = of_step if of_step and self.filters.steps_of(run) else dict.fromkeys(of_step)
        values = {**run.metadata, **own, **steps, **{name: self.where[name] for name in scores_met}}
        return [
            name
            for name, value in self.wanted
            if values.get(name)
            not in users.stored_forms(name, long_name(value, RunStatus) if name == "status" else value)
        ]
