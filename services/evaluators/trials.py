"""The workbench: trying a draft on chosen subjects, and showing what its judge would be sent.

A *draft* is a config that is not saved as a version. Trying one takes the scope that saving it would take.
"""

import asyncio
import uuid
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field, JsonValue

from engine.access import Caller, Scope
from engine.evaluations.evaluation import Evaluation, Request
from engine.evaluations.identity import Origin
from engine.evaluations.outcomes import Halt
from engine.evaluations.reasons import reason_for
from engine.evaluations.subjects import SubjectKind, SubjectName
from engine.evaluators.drafts import Pairing, Trial, draft_of
from engine.evaluators.versions import Version, VersionRef
from engine.judge.cuts import warning_about_cuts
from engine.judge.evidence import gather_evidence
from engine.judge.prompt import build_prompt
from engine.judge.prompt_templates.catalog import template_of
from engine.policy import ContentKind, Policy
from engine.text import Text
from engine.validation import Invalid, Strict
from services import masking
from services.admission.entry import require_room
from services.context import Context
from services.evaluations import results
from services.evaluations.results import EvaluationView
from services.evaluations.start import read_subject, reusable_result, start_one
from services.evaluators import evaluators
from services.evaluators.evaluators import NewVersion
from services.problems import Problem, not_found, require
from services.tenancy import policy
from services.tenancy.audit import record_export
from store.calibration import memory
from store.database import now
from store.evaluations import evaluations
from store.evaluators import trials

MAX_SUBJECTS = 100

_TRIED_ON = (SubjectKind.RUN, SubjectKind.STEP, SubjectKind.SESSION)


class Drafted(Strict):
    draft: NewVersion
    """An evaluator's file. `kind` may be left out if `evaluator_id` names one that exists."""
    subject_kind: SubjectKind = SubjectKind.RUN
    subject_refs: list[Annotated[Text, Field(min_length=1, max_length=2000)]] = Field(
        min_length=1, max_length=MAX_SUBJECTS
    )


class NewTrial(Drafted):
    against: VersionRef | None = None


class TrialRow(BaseModel):
    subject_ref: str
    draft: EvaluationView
    against: EvaluationView | None
    flipped: bool | None
    """Null unless both have a result."""


class TrialView(BaseModel):
    trial_id: str
    draft_digest: str
    """The digest that a version with this config would have."""
    against: str | None
    unfinished: int
    """Evaluations that are running or awaiting approval. Ask again until there are none."""
    scored: int
    """The rows in which the draft has a result."""
    compared: int
    """The rows in which `against` has one too. Only these can have flipped."""
    flipped: int
    evidence_cut: int
    """How many of the draft's results rest on evidence that was cut to fit."""
    warning: str | None
    """Says that many do, and what to do about it."""
    rows: list[TrialRow]
    created_at: datetime


class Prompt(BaseModel):
    model: str
    system: str
    parts: tuple[str, ...]
    """The messages that come first, one in each call, if the evidence is too long for one."""
    message: str
    tools: list[dict[str, JsonValue]]
    reply_schema: dict[str, JsonValue]
    digest: str
    cut: bool
    chars_cut: int
    placeholders: tuple[ContentKind, ...]


class PromptView(BaseModel):
    subject_ref: str
    prompt: Prompt | None
    reason: str | None
    """Why the judge would be sent nothing."""


async def start(ctx: Context, caller: Caller, asked: NewTrial) -> TrialView:
    """Starts a trial, and returns without waiting for it. Nothing starts unless every subject exists."""
    require(caller, Scope.CONFIGURE, Scope.EVALUATE)
    draft, names, against = await _draft(ctx, caller, asked), await _names(ctx, caller, asked), None
    if asked.against:
        against = await evaluators.find_version(
            ctx, caller, asked.against.evaluator_id, asked.against.version
        )
    for version in filter(None, (draft, against)):
        _require_answerable(version, asked.subject_kind)
        if version.config.reads_content or (version.config.uses_model and version.judge.memory):
            # Without it the judge would be paid to see no content, which says nothing of the rubric.
            require(caller, Scope.CONTENT_READ)
    for name in names:
        await read_subject(ctx, caller, name, with_content=False)
    async with ctx.db.read() as conn:
        await require_room(ctx, conn, caller.project_id)
    pairings = []
    for name in names:
        tried = await _try(ctx, caller, draft, name)
        earlier = await _verdict_of(ctx, caller, against, name) if against else None
        pairings.append(Pairing(tried.evaluation_id, earlier.evaluation_id if earlier else None))
    label = str(against) if against else None
    trial = Trial(uuid.uuid4().hex, caller.project_id, draft.digest, label, tuple(pairings), now())
    async with ctx.db.write() as conn:
        await trials.add(conn, trial)
    return await get(ctx, caller, trial.trial_id)


async def get(ctx: Context, caller: Caller, trial_id: str) -> TrialView:
    async with ctx.db.read() as conn:
        trial = await trials.get(conn, caller.project_id, trial_id)
        if trial is None:
            raise not_found("trial", trial_id)
        wanted = {id_ for pairing in trial.pairings for id_ in (pairing.draft, pairing.against) if id_}
        found = await evaluations.get_many(conn, wanted)
    views = {view.evaluation_id: view for view in await results.views(ctx, caller, found)}
    rows = [_row(views[p.draft], views.get(p.against or "")) for p in trial.pairings if p.draft in views]
    scored = [row.draft for row in rows if row.draft.result]
    cut, warning = sum(bool(each.provenance and each.provenance.evidence_cut) for each in scored), None
    if cut:
        name = scored[0].evaluator
        draft = await ctx.versions.get(caller.project_id, name.evaluator_id, name.version)
        warning = warning_about_cuts(draft.config, cut, len(scored))
    return TrialView(
        trial_id=trial_id,
        draft_digest=trial.draft_digest,
        against=trial.against,
        unfinished=sum(evaluation.unfinished for evaluation in found),
        scored=len(scored),
        compared=sum(row.flipped is not None for row in rows),
        flipped=sum(bool(row.flipped) for row in rows),
        evidence_cut=cut,
        warning=warning,
        rows=rows,
        created_at=trial.created_at,
    )


async def prompts(ctx: Context, caller: Caller, asked: Drafted) -> list[PromptView]:
    """Builds the prompt that each subject would get. It calls no model, and charges and stores nothing."""
    require(caller, Scope.CONFIGURE, Scope.CONTENT_READ)
    draft, rules = await _draft(ctx, caller, asked), await policy.get(ctx, caller)
    if not draft.config.uses_model:
        raise Invalid("draft.kind", "Only a judge has a prompt. This kind calls no model.")
    _require_answerable(draft, asked.subject_kind)
    return [await _prompt(ctx, caller, draft, name, rules) for name in await _names(ctx, caller, asked)]


async def _prompt(
    ctx: Context, caller: Caller, draft: Version, name: SubjectName, rules: Policy
) -> PromptView:
    judge = draft.judge
    subject = (await read_subject(ctx, caller, name, judge.reads_content)).subject
    async with ctx.db.read() as conn:
        examples = await memory.pinned_by(conn, draft)
    try:
        evidence = await asyncio.to_thread(gather_evidence, subject, judge, rules, False, examples)
        context_tokens = ctx.judge_defaults.context_tokens(judge)
        built = await asyncio.to_thread(build_prompt, judge, draft.definition.tools, evidence, context_tokens)
    except Halt as halt:
        return PromptView(subject_ref=name.ref, prompt=None, reason=reason_for(halt.outcome))
    if hidden := policy.why_hidden(caller, rules, built.decision.transferred):
        raise Problem(403, "content_withheld", f"A prompt is content. {hidden}")
    await record_export(ctx, caller, name.safe_ref)
    prompt = Prompt(
        model=judge.model,
        system=built.system,
        parts=built.parts,
        message=built.message,
        tools=[*map(asdict, built.tools)],
        reply_schema=template_of(judge).reply_schema(judge),
        digest=built.digest,
        cut=built.cut,
        chars_cut=built.chars_cut or 0,
        placeholders=built.decision.placeholders,
    )
    return PromptView(subject_ref=name.ref, prompt=prompt, reason=None)


async def _draft(ctx: Context, caller: Caller, asked: Drafted) -> Version:
    written, kind = asked.draft, asked.draft.kind
    if kind is None:
        if written.evaluator_id is None:
            raise Invalid("draft.kind", "Give the draft's `kind`, or the `evaluator_id` that it is for.")
        kind = (await evaluators.get(ctx, caller, written.evaluator_id)).kind
    definition = await evaluators.resolve(ctx, caller, kind, written)
    return draft_of(caller.project_id, written.evaluator_id, definition, now())


async def _names(ctx: Context, caller: Caller, asked: Drafted) -> Sequence[SubjectName]:
    if asked.subject_kind not in _TRIED_ON:
        raise Invalid("subject_kind", "A draft is tried on runs, steps or sessions.")
    names = []
    for index, ref in enumerate(asked.subject_refs):
        try:
            names.append(await masking.subject_named(ctx, caller.project_id, asked.subject_kind, ref))
        except Invalid as error:
            raise Invalid(f"subject_refs[{index}]", error.reason) from None
    return list(dict.fromkeys(names))


def _require_answerable(version: Version, kind: SubjectKind) -> None:
    version.require_scoring("draft")
    if not version.config.can_answer(kind):
        which = "The draft" if ":" in version.evaluator_id else str(version)
        others = [each.noun for each in _TRIED_ON if version.config.can_answer(each)]
        remedy = f"Try it on a {others[0]} (--kind {others[0]})." if others else "Use it in an experiment."
        raise Invalid("subject_kind", f"{which} reads what no {kind.noun} has. {remedy}")


async def _try(ctx: Context, caller: Caller, draft: Version, name: SubjectName) -> Evaluation:
    if await ctx.versions.find(draft.project_id, draft.evaluator_id, draft.version) is None:
        async with ctx.db.write() as conn:
            await trials.keep_draft(conn, draft)
    return (await start_one(ctx, caller, draft, name, Origin.TRIAL, refresh=True)).evaluation


async def _verdict_of(ctx: Context, caller: Caller, version: Version, name: SubjectName) -> Evaluation:
    """Returns the version's current result. If it has none, it is tried as a draft, which stores none."""
    async with ctx.db.read() as conn:
        earlier = await evaluations.generations(conn, Request(version, name, Origin.TRIAL))
        if result := await reusable_result(conn, earlier, narrowed=False, refresh=True):
            return result
    copy = draft_of(caller.project_id, version.evaluator_id, version.definition, now())
    return await _try(ctx, caller, copy, name)


def _row(draft: EvaluationView, against: EvaluationView | None) -> TrialRow:
    new, old = draft.result, against.result if against else None
    flipped = (new.label, set(new.choices)) != (old.label, set(old.choices)) if new and old else None
    return TrialRow(subject_ref=draft.subject_ref, draft=draft, against=against, flipped=flipped)
