"""The list of evaluator kinds, and reading a config of one. `base.py` says what a kind must provide."""

import json
from typing import Self

from pydantic import JsonValue, ValidationError

from engine.evaluators.base import BEING_WRITTEN, EvaluatorConfig
from engine.evaluators.classifier import ClassifierConfig
from engine.evaluators.code import CodeConfig
from engine.evaluators.deterministic import DeterministicConfig
from engine.evaluators.expression import ExpressionConfig
from engine.evaluators.judge import JudgeConfig
from engine.evaluators.model_task import ModelTaskConfig
from engine.evaluators.output_check import OutputCheckConfig
from engine.evaluators.pairwise import PairwiseConfig
from engine.evaluators.simulator import SimulatorConfig
from engine.evaluators.trajectory import TrajectoryConfig
from engine.short_names import LongNameEnum
from engine.text import RepeatedField, once_each, storable_json
from engine.validation import AllInvalid, Invalid, field_errors


class EvaluatorKind(LongNameEnum):
    DETERMINISTIC = "EVALUATOR_KIND_DETERMINISTIC", DeterministicConfig
    TRAJECTORY = "EVALUATOR_KIND_REFERENCE_TRAJECTORY", TrajectoryConfig
    OUTPUT_CHECK = "EVALUATOR_KIND_OUTPUT_CHECK", OutputCheckConfig
    JUDGE = "EVALUATOR_KIND_LLM_JUDGE", JudgeConfig
    CLASSIFIER = "EVALUATOR_KIND_CLASSIFIER", ClassifierConfig
    PAIRWISE = "EVALUATOR_KIND_PAIRWISE", PairwiseConfig
    EXPRESSION = "EVALUATOR_KIND_EXPRESSION", ExpressionConfig
    CODE = "EVALUATOR_KIND_CODE", CodeConfig
    SIMULATED_USER = "EVALUATOR_KIND_SIMULATED_USER", SimulatorConfig
    MODEL_TASK = "EVALUATOR_KIND_MODEL_TASK", ModelTaskConfig

    config_class: type[EvaluatorConfig]

    def __new__(cls, name: str, config_class: type[EvaluatorConfig] = EvaluatorConfig) -> Self:
        kind = str.__new__(cls, name)
        kind._value_, kind.config_class = name, config_class
        return kind


def parse_config(kind: EvaluatorKind, written: dict[str, JsonValue] | str) -> EvaluatorConfig:
    """Validates a new config, given as an object or as JSON text. See `is_slow_to_validate`."""
    if kind.config_class.is_task:
        raise Invalid("kind", "This kind is for Jurat's own requests to a model. For a judge, use llm_judge.")
    try:
        fields = storable_json(
            json.loads(written, object_pairs_hook=once_each) if isinstance(written, str) else written
        )
    except RepeatedField as error:
        raise Invalid("config_json", str(error)) from None
    except (ValueError, RecursionError) as error:
        cause = error if isinstance(error, json.JSONDecodeError) else "too large or too deeply nested"
        raise Invalid("config_json", f"Not valid JSON: {cause}.") from None
    if not isinstance(fields, dict):
        raise Invalid("config_json", "It must hold a JSON object.")
    try:
        return kind.config_class.model_validate(fields, context=BEING_WRITTEN)
    except ValidationError as error:
        raise AllInvalid(field_errors(error.errors(), ["config"])) from None
