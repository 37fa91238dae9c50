"""What a new evaluator can start from: a shipped template, or the smallest config of a kind."""

from functools import cache
from typing import NamedTuple

from api.console.configs import Config
from engine.evaluators.kinds import EvaluatorKind
from engine.files.documents import parse_document
from services.evaluators.evaluators import NewEvaluator
from services.evaluators.templates import template_files


class Blank(NamedTuple):
    title: str
    purpose: str
    config: Config


BLANKS = {
    EvaluatorKind.JUDGE: Blank(
        "Judge",
        "A model scores a run against your criteria.",
        {"template_version": 2, "evidence": ["model_transcript"], "criteria": [{"name": ""}]},
    ),
    EvaluatorKind.CLASSIFIER: Blank(
        "Classifier",
        "A model picks from your choices, such as a run's intent or topic.",
        {"evidence": ["model_transcript"], "choices": [{"name": ""}, {"name": "other"}]},
    ),
    EvaluatorKind.DETERMINISTIC: Blank(
        "Assertions",
        "Free checks of a run's status, steps, time and cost.",
        {"assertions": [{"field": "run.status", "op": "equals", "value": "completed"}]},
    ),
    EvaluatorKind.TRAJECTORY: Blank(
        "Trajectory",
        "Whether a run's steps follow a list of tools or operations.",
        {"step_key": "tool_name", "reference": ["lookup_order", "refund"], "max_extra_steps": 2},
    ),
    EvaluatorKind.EXPRESSION: Blank(
        "Expression",
        "A condition in CEL on a run's answer and tool calls.",
        {"expression": "size(tool_calls) <= 5"},
    ),
    EvaluatorKind.CODE: Blank(
        "Function",
        "Your own Python function, which one of your servers offers.",
        {"check": "SERVER__FUNCTION"},
    ),
    EvaluatorKind.OUTPUT_CHECK: Blank(
        "Output check",
        "Compares an answer with a value, a pattern, a schema or what a dataset expects.",
        {"check": "contains", "ignore_case": True},
    ),
    EvaluatorKind.PAIRWISE: Blank(
        "Pairwise judge",
        "A model picks the better of two experiments' answers.",
        {"instructions": "Prefer the answer that solves the user's problem."},
    ),
    EvaluatorKind.SIMULATED_USER: Blank(
        "Simulated user", "A model plays the user in an experiment's conversations.", {}
    ),
}


@cache
def templates() -> dict[str, NewEvaluator]:
    return {
        name: NewEvaluator.model_validate(parse_document(path.read_bytes(), is_json=False))
        for name, path in template_files().items()
    }
