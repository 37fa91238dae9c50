"""The review queue: subjects drawn at random from a version's results, shown without their verdicts."""

from dataclasses import dataclass
from datetime import datetime

from pydantic import BaseModel

from engine.access import Caller
from engine.calibration.labels import Chosen, Draw
from engine.evaluations.evaluation import Request, current_result
from engine.evaluations.identity import Origin
from engine.evaluations.subjects import SubjectKind
from engine.evaluators.base import EvaluatorConfig
from engine.evaluators.classifier import Choice, ClassifierConfig
from engine.evaluators.judge import Criterion
from engine.evaluators.versions import VersionRef
from services.calibration import labels
from services.calibration.agreement import population_of
from services.calibration.labels import LabelView, ReviewAnswer
from services.calibration.sample import LabelReuse, sample_of
from services.context import Context
from services.evaluations import results
from services.evaluations.results import EvaluatorName, ResultView
from services.problems import Problem, not_found
from store.calibration import draws, order
from store.database import take_lock
from store.evaluations import evaluations

MAX_OPEN_DRAWS = 50


class DrawView(BaseModel):
    """A subject drawn for review. It omits the evaluation's id, score and label, to keep the review blind."""

    draw_id: str
    evaluator: EvaluatorName
    subject_kind: SubjectKind
    subject_ref: str
    run_id: str | None
    drawn_at: datetime


class Queue(BaseModel):
    metric_name: str
    instructions: str
    criteria: tuple[Criterion, ...]
    choices: tuple[Choice, ...]
    """What a reviewer picks from, in place of pass or fail, if the version gives choices."""
    multiple: bool
    labelled: int
    skipped: int
    """These two count this version's own draws."""
    reuse: LabelReuse
    more_labels_needed: int
    """How many more labels are needed before there is a corrected pass rate."""
    items: list[DrawView]
    """The open draws, oldest first. Empty once every scored subject has been drawn."""
    only_in_experiments: bool
    """The version scores no run, step or session, so there is never anything to draw."""


class Revealed(BaseModel):
    label: LabelView
    result: ResultView | None
    agrees: bool | None


async def queue(ctx: Context, caller: Caller, ref: VersionRef, count: int = 1) -> Queue:
    """Returns the open draws, topped up to `count`. A repeat gives the same ones, so nobody can pick."""
    population = await population_of(ctx, caller, ref)
    version = population.version
    async with ctx.db.read() as conn:
        shuffle = await order.shuffle_of(conn, population)
        open_draws = await draws.list_open(conn, shuffle, count)
        chosen = await draws.choose(conn, shuffle, count - len(open_draws)) if len(open_draws) < count else []
        found = await sample_of(conn, shuffle)
        labelled, skipped = await draws.progress(conn, version)
    if chosen:
        async with ctx.db.write() as conn:
            await draws.add(conn, chosen)
            open_draws = await draws.list_open(conn, shuffle, count)
    return Queue(
        metric_name=version.metric_name,
        instructions=version.judge.instructions if version.config.uses_model else "",
        criteria=version.judge.criteria if version.config.uses_model else (),
        choices=_choices(version.config),
        multiple=version.config.picks_several,
        labelled=labelled,
        skipped=skipped,
        more_labels_needed=0 if version.config.categories else found.more_labels_needed,
        reuse=found.reuse,
        items=[_view(draw) for draw in open_draws],
        only_in_experiments=version.config.only_in_experiments,
    )


async def answer(ctx: Context, caller: Caller, draw_id: str, request: ReviewAnswer) -> Revealed:
    """Stores the label, and only then shows the verdict. A skipped draw may still be answered."""
    draw = await find(ctx, caller, draw_id)
    version = await ctx.versions.get(draw.project_id, draw.evaluator_id, draw.version)
    request = await labels.with_masked_note(ctx, caller, request)
    checked = labels.checked_answer(request, labels.categories_of([version.config]))
    label = labels.build_label(caller, version.metric_name, draw.subject, checked, Chosen.RANDOM)
    async with ctx.db.write() as conn:
        # Two versions' queues can hold an open draw of one subject. The first answer stands for both.
        await take_lock(conn, f"review {draw.project_id} {version.metric_name}")
        if await draws.is_labelled(conn, await order.queues_of(conn, version), draw.subject):
            raise _already_labelled()
        await labels.store(conn, caller, [label])
        if not await draws.close(conn, draw, label.label_id):
            raise _already_labelled()
    return await reveal(ctx, caller, draw, label.label_id)


async def reveal(ctx: Context, caller: Caller, draw: Draw, label_id: str) -> Revealed:
    """Returns the judge's verdict beside the label that closed the draw."""
    version = await ctx.versions.get(draw.project_id, draw.evaluator_id, draw.version)
    async with ctx.db.read() as conn:
        found = await evaluations.generations(conn, Request(version, draw.subject, Origin.ON_DEMAND))
    scored, label = current_result(found), await labels.get(ctx, caller, label_id)
    result = (await results.view(ctx, caller, scored)).result if scored else None
    agrees = (
        (result.label.value, set(result.choices)) == (label.label, set(label.choices)) if result else None
    )
    return Revealed(label=label, result=result, agrees=agrees)


async def skip(ctx: Context, caller: Caller, draw_id: str) -> DrawView:
    draw = await find(ctx, caller, draw_id)
    async with ctx.db.write() as conn:
        if not await draws.close(conn, draw, None):
            raise _already_labelled()
    return _view(draw)


async def find(ctx: Context, caller: Caller, draw_id: str) -> Draw:
    async with ctx.db.read() as conn:
        draw = await draws.get(conn, caller.project_id, draw_id)
    if draw is None:
        raise not_found("draw", draw_id, "`jurat review next` gives the open ones.")
    return draw


def _choices(config: EvaluatorConfig) -> tuple[Choice, ...]:
    return (
        config.choices
        if isinstance(config, ClassifierConfig)
        else tuple(Choice(name=n) for n in config.categories)
    )


def _already_labelled() -> Problem:
    detail = "This subject has its label from a review already. `jurat labels add` gives it another."
    return Problem(409, "already_labelled", detail)


def _view(draw: Draw) -> DrawView:
    return DrawView(
        draw_id=draw.draw_id,
        evaluator=EvaluatorName(evaluator_id=draw.evaluator_id, version=draw.version),
        subject_kind=draw.subject_kind,
        subject_ref=draw.subject_ref,
        run_id=draw.subject.run_id,
        drawn_at=draw.drawn_at,
    )


@dataclass(frozen=True)
class DrawDetail:
    draw: Draw
    queue: Queue
    """Its rubric and progress, with no items."""
    revealed: Revealed | None
    """None until the draw has its label."""

    @property
    def evaluator(self) -> VersionRef:
        return VersionRef(evaluator_id=self.draw.evaluator_id, version=self.draw.version)


async def get_draw(ctx: Context, caller: Caller, draw_id: str) -> DrawDetail:
    draw = await find(ctx, caller, draw_id)
    ref = VersionRef(evaluator_id=draw.evaluator_id, version=draw.version)
    revealed = await reveal(ctx, caller, draw, draw.label_id) if draw.label_id else None
    return DrawDetail(draw, await queue(ctx, caller, ref, count=0), revealed)
