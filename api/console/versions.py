"""Finds the version of an evaluator that an address or a form names."""

from api.console.forms import version_ref
from engine.access import Caller
from engine.evaluators.versions import Version
from engine.validation import AllInvalid, Invalid
from services.context import Context
from services.evaluators import evaluators


async def version_or_newest(
    ctx: Context, caller: Caller, evaluator_id: str, exact: int | str | None = None
) -> Version:
    evaluator = await evaluators.get(ctx, caller, evaluator_id)
    return await evaluators.find_version(ctx, caller, evaluator_id, exact or evaluator.version_count)


async def version_named(ctx: Context, caller: Caller, text: str, field: str = "evaluator") -> Version:
    """Finds `grounded@2`. A name alone means the newest version."""
    name, _, number = text.strip().partition("@")
    try:
        ref = version_ref(f"{name}@{number or 1}")
    except AllInvalid:
        raise Invalid(
            field, "Write an evaluator's name, or one of its versions, such as grounded@1."
        ) from None
    return await version_or_newest(ctx, caller, name, ref.version if number else None)
