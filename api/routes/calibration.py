"""Routes for the review queue, a judge's agreement with labels, and its memory of examples."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query

from api.auth import Configurer, Evaluating, Reader, ReaderOrConfigurer, ReaderOrEvaluating
from api.dependencies import AppContext, Paged
from engine.access import Name
from engine.evaluators.versions import Exact, VersionRef
from engine.validation import Invalid
from services.calibration import agreement, memory, review
from services.calibration.agreement import AgreementView, ChoiceAgreementView, CorrectedView
from services.calibration.labels import ReviewAnswer, Reviewer
from services.calibration.memory import MemoryView, NewExamples
from services.calibration.review import MAX_OPEN_DRAWS, AnsweredDraw, DrawView, Queue, Revealed, Skip
from services.paging import Page, TimeParameter
from services.scores import outcomes
from services.traces import runs
from store.evaluations.lists import EvaluationFilter
from store.traces.runs import RunFilter

router = APIRouter(prefix="/api/v1/evaluation", tags=["calibration"])

_VERSION = "/evaluators/{evaluator_id}/versions/{version}"


async def _ref(evaluator_id: Name, version: Exact) -> VersionRef:
    return VersionRef(evaluator_id=evaluator_id, version=version)


_Ref = Annotated[VersionRef, Depends(_ref)]


async def _window(
    ctx: AppContext,
    caller: Reader,
    since: TimeParameter | None = None,
    until: TimeParameter | None = None,
    where: Annotated[list[str] | None, Query(description="name=value, of the subject's run")] = None,
) -> EvaluationFilter:
    of_runs = RunFilter(where=await runs.parse_where(ctx, caller, where or ()))
    return EvaluationFilter(since=since, until=until, of_runs=of_runs)


_Window = Annotated[EvaluationFilter, Depends(_window)]


@router.post(f"{_VERSION}/review")
async def draw_for_review(
    ctx: AppContext,
    caller: Evaluating,
    ref: _Ref,
    count: Annotated[int, Query(ge=1, le=MAX_OPEN_DRAWS)] = 1,
    reviewer: Annotated[Reviewer | None, Query(description="Tells apart people who share a key")] = None,
) -> Queue:
    """Returns the caller's open draws, after adding random ones until there are `count`."""
    return await review.queue(ctx, caller, ref, count, reviewer)


@router.get(f"{_VERSION}/draws")
async def list_answered_draws(
    ctx: AppContext, caller: ReaderOrEvaluating, ref: _Ref, paging: Paged, skipped: bool = False
) -> Page[AnsweredDraw]:
    """Lists the review queue's labelled draws, or its skipped ones with their notes."""
    return await review.answered(ctx, caller, ref, skipped, paging)


@router.post("/draws/{draw_id}/label")
async def label_draw(ctx: AppContext, caller: Evaluating, draw_id: str, body: ReviewAnswer) -> Revealed:
    return await review.answer(ctx, caller, draw_id, body)


@router.post("/draws/{draw_id}/skip")
async def skip_draw(ctx: AppContext, caller: Evaluating, draw_id: str, body: Skip | None = None) -> DrawView:
    return await review.skip(ctx, caller, draw_id, body or Skip())


@router.get(f"{_VERSION}/agreement")
async def get_agreement(
    ctx: AppContext,
    caller: Reader,
    ref: _Ref,
    against: Annotated[Exact | None, Query(description="Another version, to compare with")] = None,
    against_evaluator_id: Annotated[Name | None, Query(description="If it is another evaluator's")] = None,
    random_only: bool = False,
) -> AgreementView:
    if against_evaluator_id and not against:
        raise Invalid("against", f"Name the version of {against_evaluator_id} too.")
    name = against_evaluator_id or ref.evaluator_id
    other = VersionRef(evaluator_id=name, version=against) if against else None
    return await agreement.report(ctx, caller, ref, other, random_only)


@router.get(f"{_VERSION}/choice-agreement")
async def get_choice_agreement(
    ctx: AppContext, caller: Reader, ref: _Ref, random_only: bool = False
) -> ChoiceAgreementView:
    """The agreement of a version that gives choices, overall and on each choice."""
    return await agreement.choice_report(ctx, caller, ref, random_only)


@router.get(f"{_VERSION}/corrected-rate")
async def get_corrected_rate(ctx: AppContext, caller: Reader, ref: _Ref, filters: _Window) -> CorrectedView:
    return await agreement.corrected(ctx, caller, ref, filters)


@router.get(f"{_VERSION}/outcomes")
async def compare_with_outcomes(
    ctx: AppContext,
    caller: Reader,
    ref: _Ref,
    outcome: Annotated[str, Query(description="What counts as good", examples=["score:thumbs=true"])],
    filters: _Window,
) -> outcomes.OutcomeReport:
    """Sets the version's verdicts against an outside score or another evaluator's result."""
    return await outcomes.report(ctx, caller, ref, outcome, filters)


@router.get("/evaluators/{evaluator_id}/memory")
async def get_memory(
    ctx: AppContext, caller: ReaderOrConfigurer, evaluator_id: Name, snapshot: str | None = None
) -> MemoryView:
    return await memory.get(ctx, caller, evaluator_id, snapshot)


@router.post("/evaluators/{evaluator_id}/memory")
async def add_examples(
    ctx: AppContext, caller: Configurer, evaluator_id: Name, body: NewExamples
) -> MemoryView:
    return await memory.add(ctx, caller, evaluator_id, body)


@router.delete("/evaluators/{evaluator_id}/memory/{example_id}")
async def remove_example(
    ctx: AppContext, caller: Configurer, evaluator_id: Name, example_id: str
) -> MemoryView:
    """Makes a memory snapshot without the example. Versions that pin an earlier snapshot keep it."""
    return await memory.remove(ctx, caller, evaluator_id, example_id)
