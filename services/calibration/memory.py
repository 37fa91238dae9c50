"""Reads and changes an evaluator's memory of examples. No version changes: a new one pins the result."""

import asyncio
from collections.abc import Sequence
from datetime import datetime

from pydantic import BaseModel, Field

from engine.access import Caller
from engine.audit import Action, Change
from engine.calibration.labels import ReviewerLabel
from engine.calibration.memory import MAX_EXAMPLES, Example, freeze, new_example
from engine.evaluations.subjects import SubjectKind
from engine.evaluators.versions import Exact, Version
from engine.validation import Invalid, Strict
from services.calibration import labels
from services.calibration.labels import SubjectRef, Verdict
from services.context import Context
from services.evaluations.start import read_subject
from services.evaluators import evaluators
from services.problems import Problem, not_found
from store.calibration import labels as label_rows
from store.calibration import memory
from store.database import Connection, now
from store.tenancy import audit


class NewExamples(Strict):
    version: Exact
    """The version whose `evidence` selects what each example holds."""
    subject_refs: list[SubjectRef] = Field(min_length=1, max_length=MAX_EXAMPLES)


class ExampleView(BaseModel):
    example_id: str
    subject_kind: SubjectKind
    subject_ref: str
    label: Verdict
    label_id: str
    note: str | None
    note_withheld: str | None
    erased: bool
    created_at: datetime


class MemoryView(BaseModel):
    evaluator_id: str
    snapshot: str | None
    """The digest to put in a config's `memory`. Null until there has been an example."""
    examples: list[ExampleView]


async def get(ctx: Context, caller: Caller, evaluator_id: str, digest: str | None = None) -> MemoryView:
    await evaluators.get(ctx, caller, evaluator_id)
    async with ctx.db.read() as conn:
        found = await memory.snapshot(conn, caller.project_id, evaluator_id, digest)
    if digest and not found:
        raise not_found("snapshot", f"{digest} of {evaluator_id}")
    hidden = await labels.why_notes_hidden(ctx, caller)
    return MemoryView(
        evaluator_id=evaluator_id,
        snapshot=found.digest if found else None,
        examples=[_view(example, hidden) for example in (found.examples if found else ())],
    )


async def add(ctx: Context, caller: Caller, evaluator_id: str, request: NewExamples) -> MemoryView:
    """Turns each subject's current label into an example, replacing an earlier one of that subject."""
    version = await evaluators.find_version(ctx, caller, evaluator_id, request.version)
    if not version.config.uses_model:
        raise Problem(400, "not_a_judge", f"{evaluator_id} calls no model, so it has no use for examples.")
    if version.config.categories:
        raise Problem(
            400, "not_a_judge", f"{evaluator_id} is a classifier. Put examples in its choices' descriptions."
        )
    found = await _labels_of(ctx, version, request.subject_refs)
    built = [await _example(ctx, caller, version, label) for label in found]
    async with ctx.db.write() as conn:
        existing = await memory.lock(conn, caller.project_id, evaluator_id)
        if erased := await label_rows.erased_among(conn, caller.project_id, [e.subject for e in built]):
            detail = f"The content of {min(name.ref for name in erased)} was erased, so it can be no example."
            raise Problem(409, "content_erased", detail)
        new = [each for each in built if each.label_id not in {old.label_id for old in existing}]
        kept = [old for old in existing if old.pieces and old.subject not in {each.subject for each in new}]
        if len(kept) + len(new) > MAX_EXAMPLES:
            detail = f"A memory holds {MAX_EXAMPLES} examples, and this one has {len(kept)}."
            raise Problem(409, "memory_full", f"{detail} Make room with `jurat memory remove`.")
        if new:
            await _save(conn, caller, evaluator_id, existing, kept, new)
    return await get(ctx, caller, evaluator_id)


async def remove(ctx: Context, caller: Caller, evaluator_id: str, example_id: str) -> MemoryView:
    async with ctx.db.write() as conn:
        existing = await memory.lock(conn, caller.project_id, evaluator_id)
        kept = [example for example in existing if example.example_id != example_id]
        if len(kept) == len(existing):
            raise not_found("example", f"{example_id} of {evaluator_id}", "`jurat memory show` lists them.")
        await _save(conn, caller, evaluator_id, existing, kept, [])
    return await get(ctx, caller, evaluator_id)


async def _save(
    conn: Connection,
    caller: Caller,
    evaluator_id: str,
    existing: Sequence[Example],
    kept: list[Example],
    new: list[Example],
) -> None:
    await memory.put(conn, caller.project_id, evaluator_id, kept, new)
    before, after = ({"examples": [e.example_id for e in each]} for each in (existing, kept + new))
    change = Change(Action.EVALUATOR_MEMORY_CHANGED, evaluator_id, before, after)
    await audit.record(conn, caller.project_id, caller.actor, change)


async def _labels_of(ctx: Context, version: Version, refs: Sequence[str]) -> list[ReviewerLabel]:
    names = await labels.resolve_subjects(ctx, version.project_id, refs)
    async with ctx.db.read() as conn:
        current = await label_rows.current(conn, version.project_id, {name.ref for name in names.values()})
    for ref in refs:
        if ref not in names:
            raise not_found("subject", ref)
        if (label := current.get((names[ref], version.metric_name))) is None or label.choices is not None:
            reason = f"{ref} has no label for {version.metric_name}. Give it one with `jurat labels add`."
            raise Invalid("subject_refs", reason)
    return [current[name, version.metric_name] for name in dict.fromkeys(names[ref] for ref in refs)]


async def _example(ctx: Context, caller: Caller, version: Version, label: ReviewerLabel) -> Example:
    judge, name = version.judge, label.subject
    subject = (await read_subject(ctx, caller, name, judge.reads_content)).subject
    pieces = await asyncio.to_thread(freeze, subject, judge) if judge.can_answer(name.kind) else ()
    if not pieces:
        raise Invalid(
            "subject_refs", f"{name.ref} has nothing that {version} reads, so it would show nothing."
        )
    return new_example(label, pieces, now())


def _view(example: Example, hidden: str | None) -> ExampleView:
    return ExampleView(
        example_id=example.example_id,
        subject_kind=example.subject_kind,
        subject_ref=example.subject_ref,
        label="pass" if example.passed else "fail",
        label_id=example.label_id,
        note=None if hidden else example.note,
        note_withheld=hidden if example.note else None,
        erased=example.pieces is None,
        created_at=example.created_at,
    )
