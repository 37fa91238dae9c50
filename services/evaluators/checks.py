"""The users' functions that a project's servers offer, and what a check would be given of a run."""

import asyncio

from pydantic import BaseModel, JsonValue

from engine.access import Caller
from engine.evaluations.outcomes import Unmeasured
from engine.evaluations.reasons import reason_for
from engine.evaluations.subjects import SubjectKind
from engine.evaluators import variables
from engine.evaluators.code import CodeConfig
from engine.evaluators.kinds import EvaluatorKind, parse_config
from engine.judge.tools import ToolError, server_of
from engine.validation import Invalid
from services import masking
from services.context import Context
from services.evaluators import tools
from services.paging import Page
from services.problems import not_found
from services.tenancy import policy
from services.tenancy.audit import record_export
from store.evaluations import subjects


class CheckView(BaseModel):
    name: str
    description: str
    config: dict[str, JsonValue]
    """What its server declares: its `code_digest`, and any other field of a code evaluator's config."""


class CheckList(Page[CheckView]):
    unavailable: dict[str, ToolError]
    """The servers that could not be asked."""


class Variables(BaseModel):
    variables: dict[str, JsonValue]
    withheld: dict[str, str]
    """Each variable that this key may not read, with the reason."""
    unmeasured: dict[str, str]
    """Each variable that is incomplete, with the reason. A check that reads one gets no score."""


async def catalogue(ctx: Context, caller: Caller) -> CheckList:
    listings, unavailable = await tools.ask_servers(ctx, caller, ctx.tools.names(caller.project.name))
    offered = (check for listing in listings.values() for check in listing.checks.values())
    views = [
        CheckView(name=each.name, description=each.description, config=each.declared) for each in offered
    ]
    return CheckList(items=views, unavailable=unavailable)


async def pin_code(ctx: Context, caller: Caller, config: CodeConfig) -> CodeConfig:
    """Fills in what the check's server declares. The config's own fields win.

    One that has its digest is complete. So an export applies again after the code has moved on.
    """
    unknown = Invalid(
        "config.check", f"This project has no check {config.check}. `jurat checks list` shows them."
    )
    if server_of(config.check) not in ctx.tools.names(caller.project.name):
        raise unknown
    if config.code_digest:
        return config
    [listing] = (await tools.require_listings(ctx, caller, [config.check])).values()
    if reason := listing.not_offered.get(config.check):
        raise Invalid("config.check", f"{config.check} is not offered: {reason}.")
    if (check := listing.checks.get(config.check)) is None:
        raise unknown
    if not check.code_digest:
        raise Invalid("config.check", f"The server of {config.check} declares no code_digest for it.")
    own = config.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    pinned = parse_config(EvaluatorKind.CODE, check.declared | own)
    assert isinstance(pinned, CodeConfig)
    return pinned


async def variables_of(ctx: Context, caller: Caller, kind: SubjectKind, ref: str) -> Variables:
    if kind not in (SubjectKind.RUN, SubjectKind.STEP, SubjectKind.SESSION):
        raise Invalid("subject_kind", "Name a run, a step or a session.")
    name = await masking.subject_named(ctx, caller.project_id, kind, ref)
    if (
        loaded := await subjects.read(ctx.db, ctx.reader, caller.project_id, name, with_content=True)
    ) is None:
        raise not_found(kind.noun, name.ref)
    subject, grid = loaded.subject, await policy.get(ctx, caller)
    found = await asyncio.to_thread(variables.variables_of, subject, variables.NAMES)
    hidden = {each: policy.why_hidden(caller, grid, variables.kinds_in(subject, [each])) for each in found}
    withheld = {each: reason for each, reason in hidden.items() if reason}
    await record_export(ctx, caller, name.safe_ref)
    lost = {each: variables.losses(subject, [each]) for each in variables.NAMES}
    return Variables(
        variables={each: found[each] for each in found if each not in withheld},
        withheld=withheld,
        unmeasured={each: reason_for(Unmeasured(missing)) for each, missing in lost.items() if missing},
    )
