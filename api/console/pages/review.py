"""The review queue, which shows a verdict only once its subject has a label."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from fastapi import Request, Response

from api.auth import Evaluating, ReaderOrEvaluating
from api.console import cookies, transcripts
from api.console.forms import Field, catch_problem, validate
from api.console.labelling import SentLabel, TypedLabel
from api.console.navigation import holds
from api.console.rendering import redirect, render, render_at
from api.console.routing import PAGE_SIZE, Paged, pages
from api.console.versions import version_named
from api.dependencies import AppContext
from engine.access import Caller, Scope
from engine.evaluations.subjects import SubjectKind
from engine.evaluators.versions import Exact, VersionRef
from engine.text import digest
from services.calibration import labels
from services.calibration import review as draws
from services.calibration.labels import ReviewAnswer
from services.calibration.review import DrawDetail, Queue, Skip
from services.context import Context
from services.evaluators import evaluators
from services.evaluators.evaluators import EvaluatorView
from services.monitoring import summaries
from services.paging import Paging
from services.problems import Problem
from services.traces import runs

router = pages("/review")


@dataclass(frozen=True)
class ReviewableVersion:
    """A version that has verdicts to review. Its pass rate is left out, since it would sway a reviewer."""

    evaluator: EvaluatorView
    ref: VersionRef
    scored: int
    queue: Queue


@router.get("")
async def choose_queue(
    request: Request, ctx: AppContext, caller: ReaderOrEvaluating, paging: Paged, after: str | None = None
) -> Response:
    return await _render_queues(request, ctx, caller, paging, after)


@router.post("/next")
async def draw_next(request: Request, ctx: AppContext, caller: Evaluating, evaluator: Field = "") -> Response:
    with catch_problem() as caught:
        version = await version_named(ctx, caller, evaluator)
        ref = VersionRef(evaluator_id=version.evaluator_id, version=version.version)
        return await _redirect_to_next(request, ctx, caller, ref)
    return await _render_queues(request, ctx, caller, Paging(PAGE_SIZE), None, caught.problem, evaluator)


@router.get("/answered/{evaluator_id}")
async def list_answered(
    request: Request,
    ctx: AppContext,
    caller: ReaderOrEvaluating,
    paging: Paged,
    evaluator_id: str,
    version: Exact,
    skipped: bool = False,
) -> Response:
    ref = validate(VersionRef, evaluator_id=evaluator_id, version=version)
    page = await draws.answered(ctx, caller, ref, skipped, paging)
    return await render(request, "answered_draws", ref=ref, page=page, skipped=skipped)


@router.get("/draws/{draw_id}")
async def show_draw(
    request: Request, ctx: AppContext, caller: Evaluating, draw_id: str, after: str | None = None
) -> Response:
    drawn = await draws.get_draw(ctx, caller, draw_id)
    previous = await draws.get_draw(ctx, caller, after) if after else None
    return await _render(request, ctx, caller, drawn, TypedLabel(note=drawn.skip_note or ""), None, previous)


@router.post("/draws/{draw_id}/label")
async def label_draw(
    request: Request, ctx: AppContext, caller: Evaluating, draw_id: str, typed: SentLabel
) -> Response:
    drawn = await draws.get_draw(ctx, caller, draw_id)
    with catch_problem() as caught:
        await draws.answer(ctx, caller, draw_id, validate(ReviewAnswer, **typed.fields(drawn.queue)))
        return await _redirect_to_next(request, ctx, caller, drawn.evaluator, after=draw_id)
    return await _render_refusal(request, ctx, caller, draw_id, typed, caught.problem)


@router.post("/draws/{draw_id}/skip")
async def skip_draw(
    request: Request, ctx: AppContext, caller: Evaluating, draw_id: str, typed: SentLabel
) -> Response:
    with catch_problem() as caught:
        skipped = await draws.skip(ctx, caller, draw_id, validate(Skip, note=typed.note))
        ref = VersionRef(**dict(skipped.evaluator))
        return await _redirect_to_next(request, ctx, caller, ref, after=draw_id)
    return await _render_refusal(request, ctx, caller, draw_id, typed, caught.problem)


@router.post("/draws/{draw_id}/second-label")
async def label_again(
    request: Request, ctx: AppContext, caller: Evaluating, draw_id: str, typed: SentLabel
) -> Response:
    """Keeps the answer of a reviewer who came second. The sample has its label, so this one is picked."""
    drawn = await draws.get_draw(ctx, caller, draw_id)
    with catch_problem() as caught:
        await typed.save(ctx, caller, drawn.queue, drawn.draw.subject)
        return redirect(f"/review/draws/{draw_id}", done="second")
    return await _render(request, ctx, caller, drawn, typed, caught.problem)


@router.post("/draws/{draw_id}/undo")
async def undo_label(
    request: Request,
    ctx: AppContext,
    caller: Evaluating,
    draw_id: str,
    label_id: Field = "",
    note: Field = "",
) -> Response:
    """Deletes the label and offers its note again. It names the label, so a repeat deletes no later one."""
    drawn = await draws.get_draw(ctx, caller, draw_id)
    if not drawn.revealed or drawn.revealed.label.label_id != label_id:
        return redirect(f"/review/draws/{draw_id}")
    undone = await labels.delete(ctx, caller, label_id)
    typed = TypedLabel(choices=undone.choices, note=note or undone.note or "")
    return await _render(request, ctx, caller, await draws.get_draw(ctx, caller, draw_id), typed, undone=True)


async def _render_queues(
    request: Request,
    ctx: Context,
    caller: Caller,
    paging: Paging,
    after: str | None,
    problem: Problem | None = None,
    typed: str = "",
) -> Response:
    page = await evaluators.page(ctx, caller, paging) if holds(caller, Scope.READ) else None
    queues = await _reviewable_versions(ctx, caller, page.items) if page else []
    previous = await draws.get_draw(ctx, caller, after) if after and holds(caller, Scope.EVALUATE) else None
    return await render(request, "queues", problem, page=page, queues=queues, previous=previous, typed=typed)


async def _reviewable_versions(
    ctx: Context, caller: Caller, listed: Sequence[EvaluatorView]
) -> list[ReviewableVersion]:
    scored: Counter[tuple[str, int]] = Counter()
    for summary in (await summaries.summarise(ctx, caller, summaries.SummaryQuery())).items:
        if summary.subject_kind is not SubjectKind.DATASET_ITEM:
            scored[summary.evaluator.evaluator_id, summary.evaluator.version] += (
                0 if summary.unit else summary.scored
            )
    versions = []
    for evaluator in listed:
        for number in range(evaluator.version_count, 0, -1):
            if count := scored[evaluator.evaluator_id, number]:
                ref = VersionRef(evaluator_id=evaluator.evaluator_id, version=number)
                versions.append(
                    ReviewableVersion(evaluator, ref, count, await draws.queue(ctx, caller, ref, count=0))
                )
    return versions


async def _redirect_to_next(
    request: Request, ctx: Context, caller: Caller, ref: VersionRef, after: str | None = None
) -> Response:
    # Several people may sign in with one key, so each browser counts as a reviewer.
    browser = None if caller.is_person else digest(f"reviewer {request.cookies[cookies.SIGNED_IN]}")[:16]
    queue = await draws.queue(ctx, caller, ref, reviewer=browser)
    if queue.items:
        return redirect(f"/review/draws/{queue.items[0].draw_id}", after=after)
    if queue.held_by_others:
        return redirect("/review", after=after, done="held")
    why_empty = "experiments" if queue.only_in_experiments else "unscored"
    drawn = queue.labelled or queue.skipped or queue.reuse.reused
    return redirect("/review", after=after, done="queue" if drawn else why_empty)


async def _render_refusal(
    request: Request, ctx: Context, caller: Caller, draw_id: str, typed: TypedLabel, problem: Problem | None
) -> Response:
    drawn = await draws.get_draw(ctx, caller, draw_id)
    if not drawn.revealed:
        return await _render(request, ctx, caller, drawn, typed, problem)
    first = drawn.revealed.label
    if first.key_id == caller.key_id and typed.repeats(first):
        return await _redirect_to_next(request, ctx, caller, drawn.evaluator, after=draw_id)
    said = ", ".join(typed.choices) or typed.label
    yours = f"Your answer, {said}, was not saved." if said else "It was not skipped."
    theirs = ", ".join(first.choices) or first.label
    detail = (
        f"This {drawn.draw.subject_kind.noun} already has the label {theirs}, by {first.reviewer}. {yours}"
    )
    return await _render(request, ctx, caller, drawn, typed, Problem(409, "already_labelled", detail))


async def _render(
    request: Request,
    ctx: Context,
    caller: Caller,
    drawn: DrawDetail,
    typed: TypedLabel,
    problem: Problem | None = None,
    previous: DrawDetail | None = None,
    undone: bool = False,
) -> Response:
    subject = drawn.draw.subject
    run_ids = [subject.run_id] if subject.run_id else []
    if subject.kind is SubjectKind.SESSION and holds(caller, Scope.READ):
        with catch_problem():  # A draw whose subject is gone can still be skipped.
            run_ids = [run.run_id for run in (await runs.session(ctx, caller, subject.ref)).runs]
    values = {"drawn": drawn, "typed": typed, "previous": previous, "undone": undone}
    values["transcripts"] = await transcripts.read(ctx, caller, run_ids)
    return await render_at(request, f"/review/draws/{drawn.draw.draw_id}", "draw", problem, **values)
