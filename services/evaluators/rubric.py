"""A *rubric* is what a version checks, for a person who must judge the same subject or approve its call."""

import json

from pydantic import BaseModel

from engine.evaluators.classifier import Choice, ClassifierConfig
from engine.evaluators.expression import ExpressionConfig
from engine.evaluators.judge import Criterion
from engine.evaluators.versions import Version


class Rubric(BaseModel):
    metric_name: str
    instructions: str
    criteria: tuple[Criterion, ...]
    choices: tuple[Choice, ...]
    """What a reviewer picks from, in place of pass or fail, if the version gives choices."""
    multiple: bool
    check: str | None
    """For a version that calls no model: its expression, or else its config as JSON."""


def rubric_of(version: Version) -> Rubric:
    config = version.config
    named = tuple(Choice(name=name) for name in config.categories)
    return Rubric(
        metric_name=version.metric_name,
        instructions=version.judge.instructions if config.uses_model else "",
        criteria=version.judge.criteria if config.uses_model else (),
        choices=config.choices if isinstance(config, ClassifierConfig) else named,
        multiple=config.picks_several,
        check=None if config.uses_model else _check(version),
    )


def _check(version: Version) -> str:
    if isinstance(version.config, ExpressionConfig):
        return version.config.expression
    return json.dumps(version.definition.portable, indent=2, ensure_ascii=False)
