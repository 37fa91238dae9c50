"""Decides whether a hand-written file means the same as an exported one, which spells out more defaults."""

from pydantic import ValidationError

from engine.access import Caller
from engine.budget import BudgetFile
from engine.configuration import ConfigPart, Document, part_of, pin_evaluator
from engine.evaluators.versions import Version
from engine.monitoring.monitors import MonitorConfig
from engine.policy import Grid
from engine.validation import AllInvalid, Invalid
from services.context import Context
from services.evaluators import evaluators
from services.monitoring import monitors
from services.problems import Problem
from services.sampling import rules


async def are_equivalent(
    ctx: Context, caller: Caller, written: Document, exported: Document, version: Version | None
) -> bool:
    """Compares two files about `version`, which `exported` defines or names.

    An invalid file never matches.
    """
    if written == exported:
        return True
    try:
        part = part_of(exported)
        if version is None and part is ConfigPart.MONITOR:
            return _normalised_monitor(ctx, written, None) == _normalised_monitor(ctx, exported, None)
        if version is None:
            model = Grid if part is ConfigPart.POLICY else BudgetFile
            return model.model_validate(written) == model.model_validate(exported)
        if part is ConfigPart.EVALUATOR:
            return await _defines(ctx, caller, written, exported, version)
        # The export writes a digest where the folder has two versions, and the name alone would not do.
        local = {} if "@" in str(exported["evaluator"]) else {version.evaluator_id: [version]}
        normalise = _normalised_rule if part is ConfigPart.RULE else _normalised_monitor
        return normalise(ctx, pin_evaluator(written, local), version) == normalise(
            ctx, pin_evaluator(exported, local), version
        )
    except (ValidationError, Invalid, AllInvalid, Problem):
        return False


async def _defines(
    ctx: Context, caller: Caller, written: Document, exported: Document, version: Version
) -> bool:
    def names(file: evaluators.NewEvaluator) -> tuple[str, ...]:
        name = file.evaluator_id
        return name, file.display_name or name, file.metric_name or name

    parsed, local = map(evaluators.NewEvaluator.model_validate, (written, exported))
    definition = await evaluators.resolve(ctx, caller, parsed.kind, parsed)
    return (names(parsed), definition.digest) == (names(local), version.digest)


def _normalised_rule(ctx: Context, document: Document, version: Version) -> object:
    parsed = rules.NewRule.model_validate(document)
    return parsed.evaluator, parsed.subject_kind, rules.resolve(ctx, parsed, version)


def _normalised_monitor(ctx: Context, document: Document, version: Version | None) -> object:
    parsed = MonitorConfig.model_validate(document)
    return parsed.evaluator, monitors.resolve(ctx, parsed, version)
