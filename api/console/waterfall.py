"""Lays out a run for reading: its steps as nested bars on one time axis, with what each recorded."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from api.console.charts import Axis
from api.console.navigation import holds
from engine.access import Caller, Scope
from engine.traces.content import Passage
from engine.traces.runs import Step
from services.context import Context
from services.problems import Problem
from services.traces import runs
from services.traces.runs import ReadableContent, RunDetail

STEPS_PER_PAGE = 200


@dataclass(frozen=True)
class Row:
    step: Step
    depth: int
    offset_ms: float | None
    left: float
    width: float
    passages: Sequence[Passage]


@dataclass(frozen=True)
class Waterfall:
    """One page of a run's steps, and the part of the transcript that they recorded."""

    rows: list[Row]
    total_ms: float
    transcript: list[Passage]
    page: int
    pages: int


@dataclass(frozen=True)
class VisibleRun:
    """As much of a run as a caller may see."""

    run: RunDetail | None
    content: ReadableContent | None
    withheld: list[str]
    """Why some or all of the content is absent."""

    @property
    def steps(self) -> Sequence[Step]:
        return self.run.steps if self.run else ()

    def waterfall(self, page: int = 1, showing: str | None = None) -> Waterfall:
        return lay_out(self.steps, self.content.transcript if self.content else (), page, showing)


async def read(ctx: Context, caller: Caller, run_id: str) -> VisibleRun:
    run = await runs.detail(ctx, caller, run_id) if holds(caller, Scope.READ) else None
    return VisibleRun(run, *await read_content(ctx, caller, run_id))


async def read_content(ctx: Context, caller: Caller, run_id: str) -> tuple[ReadableContent | None, list[str]]:
    """Returns what the caller may read of a run's content, and why the rest is absent."""
    if not holds(caller, Scope.CONTENT_READ):
        return None, [f"{caller.called} lacks the `{Scope.CONTENT_READ}` scope."]
    try:
        content = await runs.content(ctx, caller, run_id)
    except Problem as problem:
        return None, [problem.detail]
    return content, list(content.withheld.values())


def lay_out(
    steps: Sequence[Step], transcript: Sequence[Passage], page: int, showing: str | None
) -> Waterfall:
    """Lays out one page of steps: the page with the step `showing`, if there is one, or else `page`."""
    timed = [step for step in steps if step.start_ns]
    first_ns = min((step.start_ns for step in timed), default=0)
    total_ms = max(((s.start_ns - first_ns) / 1e6 + (s.duration_ms or 0) for s in timed), default=0)
    axis, nested = Axis(0, total_ms), list(_nested(steps))
    page_of = {step.span_id: index // STEPS_PER_PAGE + 1 for index, (step, _) in enumerate(nested)}
    pages = max(page_of.values(), default=1)
    page = page_of.get(showing or "", min(page, pages))
    passages = [passage for passage in transcript if page_of.get(passage.span_id, 1) == page]

    def row(step: Step, depth: int) -> Row:
        offset = (step.start_ns - first_ns) / 1e6 if step.start_ns else None
        width = max(axis.at(step.duration_ms or 0), 0.5)
        own = [passage for passage in passages if passage.span_id == step.span_id]
        return Row(step, depth, offset, min(axis.at(offset or 0), 100 - width), width, own)

    rows = [row(step, depth) for step, depth in nested if page_of[step.span_id] == page]
    return Waterfall(rows, total_ms, passages, page, pages)


def _nested(steps: Sequence[Step]) -> Iterator[tuple[Step, int]]:
    """Yields steps depth first, with their depths. It does not recurse, as a trace may nest to any depth."""
    known, children = {step.span_id for step in steps}, defaultdict(list)
    for step in reversed(steps):
        children[step.parent_step_id if step.parent_step_id in known else None].append(step)
    stack = [(step, 0) for step in children[None]]
    while stack:
        step, depth = stack.pop()
        yield step, depth
        stack += [(child, depth + 1) for child in children[step.span_id]]
