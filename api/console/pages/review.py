"""The review queue, which shows a verdict only once its subject has a label, and agreement reports."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from fastapi import Request, Response

from api.auth import Evaluating, Reader, ReaderOrEvaluating
from api.console import waterfall
from api.console.forms import Field, Fields, catch_problem, validate, version_ref
from api.console.navigation import holds
from api.console.rendering import redirect, render
from api.console.routing import Paged, pages
from api.dependencies import AppContext
from engine.access import Caller, Scope
from engine.evaluations.subjects import SubjectKind
from engine.evaluators.versions import Exact, VersionRef
from services.calibration import agreement
from services.calibration import review as draws
from services.calibration.labels import ReviewAnswer
from services.calibration.review import Queue
from services.context import Context
from services.evaluators import evaluators
from services.evaluators.evaluators import EvaluatorView
from services.monitoring import summaries
from services.problems import Problem
from services.scores import outcomes
from services.traces import runs
from store.evaluations.lists import EvaluationFilter

router = pages("/review")

_MAX_SESSION_RUNS = 30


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
    page = await evaluators.page(ctx, caller, paging) if holds(caller, Scope.READ) else None
    queues = await _reviewable_versions(ctx, caller, page.items) if page else []
    previous = await draws.get_draw(ctx, caller, after) if after and holds(caller, Scope.EVALUATE) else None
    return await render(request, "queues", page=page, queues=queues, previous=previous)


@router.post("/next")
async def draw_next(ctx: AppContext, caller: Evaluating, evaluator: Field) -> Response:
    return await _redirect_to_next(ctx, caller, version_ref(evaluator))


@router.get("/draws/{draw_id}")
async def show_draw(
    request: Request, ctx: AppContext, caller: Evaluating, draw_id: str, after: str | None = None
) -> Response:
    return await _render(request, ctx, caller, draw_id, after)


@router.post("/draws/{draw_id}/label")
async def label_draw(
    request: Request,
    ctx: AppContext,
    caller: Evaluating,
    draw_id: str,
    choice: Fields,
    label: Field = "",
    note: Field = "",
) -> Response:
    drawn = await draws.get_draw(ctx, caller, draw_id)
    with catch_problem() as caught:
        given = {"choices": choice} if drawn.queue.choices else {"label": label}
        await draws.answer(ctx, caller, draw_id, validate(ReviewAnswer, **given, note=note))
        return await _redirect_to_next(ctx, caller, drawn.evaluator, after=draw_id)
    return await _render(request, ctx, caller, draw_id, problem=caught.problem, note=note)


@router.post("/draws/{draw_id}/skip")
async def skip_draw(ctx: AppContext, caller: Evaluating, draw_id: str) -> Response:
    skipped = await draws.skip(ctx, caller, draw_id)
    return await _redirect_to_next(ctx, caller, VersionRef(**dict(skipped.evaluator)))


@router.get("/agreement/{evaluator_id}")
async def show_agreement(
    request: Request,
    ctx: AppContext,
    caller: Reader,
    evaluator_id: str,
    version: Exact | None = None,
    against: Exact | None = None,
    random_only: bool = False,
) -> Response:
    evaluator = await evaluators.get(ctx, caller, evaluator_id)
    ref = VersionRef(evaluator_id=evaluator_id, version=version or evaluator.version_count)
    if (await evaluators.find_version(ctx, caller, evaluator_id, ref.version)).config.categories:
        picks = await agreement.choice_report(ctx, caller, ref, random_only)
        return await render(request, "choice_agreement", evaluator=evaluator, ref=ref, report=picks)
    other = VersionRef(evaluator_id=evaluator_id, version=against) if against else None
    report = await agreement.report(ctx, caller, ref, other, random_only)
    rate = await agreement.corrected(ctx, caller, ref)
    return await render(request, "agreement", evaluator=evaluator, ref=ref, report=report, rate=rate)


@router.get("/outcomes/{evaluator_id}")
async def show_outcomes(
    request: Request,
    ctx: AppContext,
    caller: Reader,
    evaluator_id: str,
    version: Exact | None = None,
    outcome: str = "",
) -> Response:
    evaluator = await evaluators.get(ctx, caller, evaluator_id)
    ref, report = VersionRef(evaluator_id=evaluator_id, version=version or evaluator.version_count), None
    with catch_problem() as caught:
        report = (
            await outcomes.report(ctx, caller, ref, outcome.strip(), EvaluationFilter()) if outcome else None
        )
    return await render(request, "outcomes", caught.problem, evaluator=evaluator, ref=ref, report=report)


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
    ctx: Context, caller: Caller, ref: VersionRef, after: str | None = None
) -> Response:
    queue = await draws.queue(ctx, caller, ref)
    if queue.items:
        return redirect(f"/review/draws/{queue.items[0].draw_id}", after=after)
    why_empty = "experiments" if queue.only_in_experiments else "unscored"
    drawn = queue.labelled or queue.skipped or queue.reuse.reused
    return redirect("/review", after=after, done="queue" if drawn else why_empty)


async def _render(
    request: Request,
    ctx: Context,
    caller: Caller,
    draw_id: str,
    after: str | None = None,
    problem: Problem | None = None,
    note: str = "",
) -> Response:
    drawn, readings = await draws.get_draw(ctx, caller, draw_id), []
    subject = drawn.draw.subject
    run_ids = [subject.run_id] if subject.run_id else []
    # A draw whose subject is gone can still be skipped.
    with catch_problem():
        if subject.kind is SubjectKind.SESSION and holds(caller, Scope.READ):
            run_ids = [run.run_id for run in (await runs.session(ctx, caller, subject.ref)).runs]
        readings = [await waterfall.read(ctx, caller, run_id) for run_id in run_ids[-_MAX_SESSION_RUNS:]]
    previous = await draws.get_draw(ctx, caller, after) if after else None
    values = {"drawn": drawn, "readings": readings, "run_count": len(run_ids), "previous": previous}
    return await render(request, "draw", problem, note=note, **values)
