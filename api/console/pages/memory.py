"""The page of an evaluator's memory: the labelled examples that its judge can be shown."""

import re

from fastapi import Request, Response

from api.auth import Configurer, ReaderOrConfigurer
from api.console.formatting import short
from api.console.forms import Field, Fields, catch_problem, validate
from api.console.navigation import holds
from api.console.rendering import redirect, render_at
from api.console.routing import pages
from api.console.versions import version_or_newest
from api.dependencies import AppContext
from engine.access import Caller, Scope
from engine.calibration.memory import MAX_EXAMPLES
from engine.evaluators.versions import Exact, Version, VersionRef
from engine.validation import Invalid
from services.calibration import agreement, labels, memory
from services.calibration.memory import NewExamples
from services.context import Context
from services.evaluators import evaluators
from services.evaluators.evaluators import NewVersion
from services.paging import Paging
from services.problems import Problem
from services.revisions import require_unchanged, revision_of
from store.calibration.labels import LabelFilter

router = pages("/memory")

_SHORT_ID = re.compile("[0-9a-f]{8}(/[0-9a-f]{8})?")
_LABELS_SEARCHED = Paging(5000)


@router.get("/{evaluator_id}")
async def show_memory(
    request: Request,
    ctx: AppContext,
    caller: ReaderOrConfigurer,
    evaluator_id: str,
    version: Exact | None = None,
    subjects: str = "",
) -> Response:
    """With `version`, it shows the examples that that version pins."""
    return await _render(request, ctx, caller, evaluator_id, version, typed=subjects)


@router.post("/{evaluator_id}/examples")
async def add_examples(
    request: Request,
    ctx: AppContext,
    caller: Configurer,
    evaluator_id: str,
    ticked: Fields,
    subjects: Field = "",
) -> Response:
    newest = await version_or_newest(ctx, caller, evaluator_id)
    with catch_problem() as caught:
        written = [line.strip() for line in subjects.splitlines() if line.strip()]
        refs = [*ticked, *[await _in_full(ctx, caller, newest, ref) for ref in written]]
        if not 0 < len(refs) <= MAX_EXAMPLES:
            raise Invalid("subjects", f"Tick or name from 1 to {MAX_EXAMPLES} labelled subjects.")
        body = validate(NewExamples, version=newest.version, subject_refs=refs)
        await memory.add(ctx, caller, evaluator_id, body)
        return redirect(f"/memory/{evaluator_id}", done="added")
    return await _render(request, ctx, caller, evaluator_id, None, caught.problem, subjects, ticked)


@router.post("/{evaluator_id}/examples/{example_id}/remove")
async def remove_example(ctx: AppContext, caller: Configurer, evaluator_id: str, example_id: str) -> Response:
    if example_id in {each.example_id for each in (await memory.get(ctx, caller, evaluator_id)).examples}:
        await memory.remove(ctx, caller, evaluator_id, example_id)
    return redirect(f"/memory/{evaluator_id}", done="removed")


@router.post("/{evaluator_id}/pin")
async def pin_examples(
    request: Request, ctx: AppContext, caller: Configurer, evaluator_id: str, seen: Field = ""
) -> Response:
    """Adds a version that is the newest one with the current examples, unless that has them already."""
    newest, current = (
        await version_or_newest(ctx, caller, evaluator_id),
        await memory.get(ctx, caller, evaluator_id),
    )
    wanted = current.snapshot if current.examples else None
    with catch_problem() as caught:
        if _pinned(newest) != wanted:
            require_unchanged(seen, [newest.version, current.snapshot], "the evaluator or its memory")
            config = newest.definition.portable | {"memory": wanted}
            await evaluators.add_version(ctx, caller, evaluator_id, NewVersion(config=config))
        return redirect(f"/memory/{evaluator_id}", done="pinned")
    return await _render(request, ctx, caller, evaluator_id, None, caught.problem)


async def _render(
    request: Request,
    ctx: Context,
    caller: Caller,
    evaluator_id: str,
    number: int | str | None,
    problem: Problem | None = None,
    typed: str = "",
    ticked: list[str] | None = None,
) -> Response:
    newest, current = (
        await version_or_newest(ctx, caller, evaluator_id),
        await memory.get(ctx, caller, evaluator_id),
    )
    chosen = await version_or_newest(ctx, caller, evaluator_id, number) if number else None
    takes_examples = newest.config.uses_model and bool(newest.config.criterion_names)
    examples, disagreements = current.examples, []
    if chosen:
        pinned = _pinned(chosen)
        examples = (await memory.get(ctx, caller, evaluator_id, pinned)).examples if pinned else []
    elif takes_examples and holds(caller, Scope.READ):
        ref, taught = (
            VersionRef(evaluator_id=evaluator_id, version=newest.version),
            {e.label_id for e in examples},
        )
        report = await agreement.report(ctx, caller, ref, None, False)
        disagreements = [each for each in report.disagreements if each.label.label_id not in taught]
    return await render_at(
        request,
        f"/memory/{evaluator_id}",
        "memory",
        problem,
        evaluator=await evaluators.get(ctx, caller, evaluator_id),
        newest=newest,
        chosen=chosen,
        takes_examples=takes_examples,
        examples=examples,
        most=MAX_EXAMPLES,
        snapshot=_pinned(chosen) if chosen else current.snapshot,
        is_pinned=_pinned(newest) == (current.snapshot if current.examples else None),
        revision=revision_of([newest.version, current.snapshot]),
        disagreements=disagreements,
        typed=typed,
        ticked=ticked or [],
    )


def _pinned(version: Version) -> str | None:
    return version.judge.memory if version.config.uses_model else None


async def _in_full(ctx: Context, caller: Caller, version: Version, ref: str) -> str:
    """Finds the labelled subject that a short id names."""
    if not _SHORT_ID.fullmatch(ref):
        return ref
    given = await labels.page(ctx, caller, LabelFilter(version.metric_name), _LABELS_SEARCHED)
    found = {each.subject_ref for each in given.items if short(each.subject_ref) == ref}
    if len(found) != 1:
        fault = "Several subjects begin so. Give the whole id." if found else "Label it first."
        raise Invalid(
            "subjects", f"{ref} names no one subject with a label for {version.metric_name}. {fault}"
        )
    return found.pop()
