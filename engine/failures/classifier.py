"""The classifier that counts kinds of failure. It is the same one that is saved to watch them."""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import JsonValue

from engine.evaluators.classifier import Choice, ClassifierConfig
from engine.evaluators.judge import Selector
from engine.evaluators.versions import Definition, Version
from engine.failures.proposal import NO_FAILURE, OTHER, Kind
from engine.failures.reading import measure_of

RESIDUAL = (
    Choice(name=OTHER, description="It fails that check, in a way that no other choice describes."),
    # Without this, a rule that also takes passing runs would force each into a kind, or into `other`.
    Choice(name=NO_FAILURE, description="Nothing in it fails that check."),
)


def without_kinds(about: Version, task: Definition) -> ClassifierConfig:
    """The config before any kind is known, on the model that the task uses."""
    fields = {name: task.fields[name] for name in ("model", "model_profile")}
    question = f"The evaluator {about.evaluator_id} checks this: {measure_of(about)}"
    instructions = f"{question}\n\nIn which way, if any, does the agent's work fail that check?"
    config = {"instructions": instructions, "choices": RESIDUAL, "evidence": [Selector.MODEL_TRANSCRIPT]}
    return ClassifierConfig.model_validate(fields | config)


def with_kinds(blank: Definition, kinds: Sequence[Kind], evidence: Sequence[Selector]) -> Definition:
    own = (Choice(name=kind.name, description=kind.description) for kind in kinds)
    choices: list[JsonValue] = [choice.model_dump() for choice in (*own, *RESIDUAL)]
    return replace(blank, fields=blank.fields | {"choices": choices, "evidence": [*map(str, evidence)]})
