"""The review queue: subjects drawn at random from a version's results, shown without their verdicts."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from pydantic import BaseModel

from engine.access import Caller
from engine.calibration.labels import Chosen, Draw
from engine.evaluations.evaluation import Request, current_result
from engine.evaluations.identity import Origin
from engine.evaluations.subjects import SubjectKind
from engine.evaluators.versions import Version, VersionRef
from engine.validation import Strict
from services import masking
from services.calibration import labels
from services.calibration.agreement import population_of
from services.calibration.labels import LabelView, Note, ReviewAnswer
from services.calibration.sample import LabelReuse, sample_of
from services.context import Context
from services.evaluations import results
from services.evaluations.results import EvaluatorName, ResultView
from services.evaluators import evaluators
from services.evaluators.rubric import Rubric, rubric_of
from services.paging import Page, Paging, Serial
from services.problems import Problem, not_found
from store.calibration import draws, order
from store.calibration import labels as label_rows
from store.calibration.order import Shuffle
from store.database import Connection, now, take_lock
from store.evaluations import evaluations

MAX_OPEN_DRAWS = 50
HOLD = timedelta(minutes=30)
"""How long a draw is kept from other reviewers. It then goes to the next who asks, before any new one."""


class DrawView(BaseModel):
    """A subject drawn for review. It omits the evaluation's id, score and label, to keep the review blind."""

    draw_id: str
    evaluator: EvaluatorName
    subject_kind: SubjectKind
    subject_ref: str
    run_id: str | None
    drawn_at: datetime


class AnsweredDraw(DrawView):
    label: LabelView | None
    """Null if it was skipped."""
    note: str | None
    """What the reviewer who skipped it wrote."""
    note_withheld: str | None


class Skip(Strict):
    note: Note | None = None


class Queue(Rubric):
    labelled: int
    skipped: int
    """These two count this version's own draws."""
    reuse: LabelReuse
    more_labels_needed: int
    """How many more labels are needed before there is a corrected pass rate."""
    items: list[DrawView]
    """The open draws that are now the caller's. Empty once every scored subject has been drawn."""
    held_by_others: int
    """How many open draws are with other reviewers."""
    only_in_experiments: bool
    """The version scores no run, step or session, so there is never anything to draw."""


class Revealed(BaseModel):
    label: LabelView
    result: ResultView | None
    agrees: bool | None


async def queue(
    ctx: Context, caller: Caller, ref: VersionRef, count: int = 1, reviewer: str | None = None
) -> Queue:
    """Returns the caller's open draws, topped up to `count`. A repeat gives the same ones, so nobody picks.

    `reviewer` tells apart the people who share one key.
    """
    population = await population_of(ctx, caller, ref)
    version, holder = population.version, f"{caller.key_id} {reviewer or ''}"
    async with ctx.db.read() as conn:
        shuffle = await order.shuffle_of(conn, population)
        found = await sample_of(conn, shuffle)
        labelled, skipped = await draws.progress(conn, version)
    open_draws = await _hold_draws(ctx, shuffle, holder, count) if count else []
    async with ctx.db.read() as conn:
        _, held_by_others = await draws.count_open(conn, shuffle, holder)
    return Queue(
        **dict(rubric_of(version)),
        labelled=labelled,
        skipped=skipped,
        more_labels_needed=0 if version.config.categories else found.more_labels_needed,
        reuse=found.reuse,
        items=[_view(draw) for draw in open_draws],
        held_by_others=held_by_others,
        only_in_experiments=version.config.only_in_experiments,
    )


async def _hold_draws(ctx: Context, shuffle: Shuffle, holder: str, count: int) -> list[Draw]:
    """Takes free draws, and adds more from the front of the shuffle. Who holds one changes no sample.

    Choosing is slow, so it takes no lock. Of two who choose the same subject, one goes round again.
    """
    while True:
        async with ctx.db.read() as conn:
            free, _ = await draws.count_open(conn, shuffle, holder)
            chosen = await draws.choose(conn, shuffle, count - free) if free < count else []
        if not (free or chosen):
            return []
        async with ctx.db.write() as conn:
            await _lock(conn, shuffle.population.version)
            if chosen:
                await draws.add(conn, chosen)
            held = await draws.hold(conn, shuffle, holder, count, now() + HOLD)
        if len(held) in (count, free + len(chosen)):
            return held


async def answer(ctx: Context, caller: Caller, draw_id: str, request: ReviewAnswer) -> Revealed:
    """Stores the label, and only then shows the verdict. A skipped draw may still be answered."""
    draw = await find(ctx, caller, draw_id)
    version = await ctx.versions.get(draw.project_id, draw.evaluator_id, draw.version)
    request = await labels.with_masked_note(ctx, caller, request)
    checked = labels.checked_answer(request, labels.categories_of([version.config]))
    label = labels.build_label(caller, version.metric_name, draw.subject, checked, Chosen.RANDOM)
    async with ctx.db.write() as conn:
        await _require_unlabelled(conn, version, draw)
        await labels.store(conn, caller, [label])
        await draws.close(conn, draw, label.label_id)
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


async def skip(ctx: Context, caller: Caller, draw_id: str, request: Skip) -> DrawView:
    """Passes over a draw. A note stays with it, for whoever looks at it again."""
    draw = await find(ctx, caller, draw_id)
    version = await ctx.versions.get(draw.project_id, draw.evaluator_id, draw.version)
    note = ((await masking.masker_for(ctx, caller.project_id)).text(request.note) or "").strip()
    async with ctx.db.write() as conn:
        await _require_unlabelled(conn, version, draw)
        if note:
            await labels.require_not_erased(conn, caller, [draw.subject])
            await draws.set_note(conn, draw, note)
        await draws.close(conn, draw, None)
    return _view(draw)


async def answered(
    ctx: Context, caller: Caller, ref: VersionRef, skipped: bool, paging: Paging
) -> Page[AnsweredDraw]:
    """Lists a version's own labelled draws, or its skipped ones. It shows no verdict."""
    version = await evaluators.find_version(ctx, caller, ref.evaluator_id, ref.version)
    async with ctx.db.read() as conn:
        rows = await draws.answered(conn, version, skipped, paging.after(Serial), paging.fetch)
        kept, cursor = paging.cut(rows, lambda row: row[0])
        given = await label_rows.get_many(
            conn, caller.project_id, [d.label_id for _, d in kept if d.label_id]
        )
    views = {view.label_id: view for view in await labels.views(ctx, caller, given)}
    hidden = await labels.why_notes_hidden(ctx, caller)
    items = [
        AnsweredDraw(
            **dict(_view(draw)),
            label=views.get(draw.label_id or ""),
            note=None if hidden else draw.note,
            note_withheld=hidden if draw.note else None,
        )
        for _, draw in kept
    ]
    return Page(items=items, next_cursor=cursor)


async def find(ctx: Context, caller: Caller, draw_id: str) -> Draw:
    async with ctx.db.read() as conn:
        draw = await draws.get(conn, caller.project_id, draw_id)
    if draw is None:
        raise not_found("draw", draw_id, "`jurat review next` gives the open ones.")
    return draw


async def _lock(conn: Connection, version: Version) -> None:
    await take_lock(conn, f"review {version.project_id} {version.metric_name}")


async def _require_unlabelled(conn: Connection, version: Version, draw: Draw) -> None:
    """Two versions' queues can hold an open draw of one subject. The first answer stands for both."""
    await _lock(conn, version)
    if await draws.label_of(conn, await order.queues_of(conn, version), draw.subject):
        detail = "This subject has its label from a review already. `jurat labels add` gives it another."
        raise Problem(409, "already_labelled", detail)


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
    """None until its subject has a label, from this queue or another of the metric."""
    skip_note: str | None
    """The draw's note, if the caller may read it."""

    @property
    def evaluator(self) -> VersionRef:
        return VersionRef(evaluator_id=self.draw.evaluator_id, version=self.draw.version)


async def get_draw(ctx: Context, caller: Caller, draw_id: str) -> DrawDetail:
    draw = await find(ctx, caller, draw_id)
    ref = VersionRef(evaluator_id=draw.evaluator_id, version=draw.version)
    version = await ctx.versions.get(draw.project_id, draw.evaluator_id, draw.version)
    async with ctx.db.read() as conn:
        queues = await order.queues_of(conn, version)
        label_id = draw.label_id or await draws.label_of(conn, queues, draw.subject)
    revealed = await reveal(ctx, caller, draw, label_id) if label_id else None
    note = draw.note if draw.note and not await labels.why_notes_hidden(ctx, caller) else None
    return DrawDetail(draw, await queue(ctx, caller, ref, count=0), revealed, note)
