"""Adding recorded runs to a dataset, by their ids or by a filter."""

import asyncio
from dataclasses import replace
from typing import Annotated, Self

from pydantic import BaseModel, Field, StrictBool, model_validator

from engine.access import Caller
from engine.datasets.additions import Addition, Change
from engine.datasets.from_runs import ItemOptions, MadeItem, NotReplayable, item_of
from engine.datasets.turns import RecordedRun, Turn, is_turn
from engine.evaluators.versions import VersionRef
from engine.policy import ContentKind
from engine.text import Text
from engine.validation import Invalid, Strict
from services.context import Context
from services.experiments import datasets
from services.experiments.datasets import DatasetVersionView, ItemView, StoredDataset
from services.experiments.run_selection import MAX_RUNS, RunSelection, Selected, select
from services.problems import Problem, not_found
from services.tenancy.audit import record_export
from store.traces import runs
from store.traces.runs import StoredRun

MAX_EARLIER_RUNS = 200
_NO_RUN = "This project has no such run. It may have been deleted."
_NO_TIMES = "Its session's runs have no times to order them by, so its history is only what it holds itself."


Tags = Annotated[tuple[Annotated[Text, Field(min_length=1, max_length=200)], ...], Field(max_length=50)]


class ItemTerms(Strict):
    expect_recorded: StrictBool = False
    """Take each run's answer and tools as what is expected. Runs that went wrong should not."""
    tags: Tags = ()
    partial_history: StrictBool = False
    """Take a run even if some of its earlier turns cannot be recovered."""


class FromRuns(ItemTerms):
    run_ids: list[Annotated[str, Field(pattern=r"^[0-9a-fA-F]{32}$")]] = Field([], max_length=MAX_RUNS)
    filter: RunSelection | None = None
    skip_unusable: StrictBool = False
    """Treat `run_ids` as a filter's runs: leave out any that cannot be an item, or that repeat a case."""

    @model_validator(mode="after")
    def _names_runs_in_one_way(self) -> Self:
        if bool(self.run_ids) == bool(self.filter):
            raise Invalid("run_ids", "Give either these or a filter.")
        if self.filter and self.filter.since and self.filter.until and self.filter.since >= self.filter.until:
            raise Invalid("filter.since", "It must come before `until`.")
        return self

    @property
    def needs_each(self) -> bool:
        return not (self.filter or self.skip_unusable)


class TakenRun(BaseModel):
    run_id: str
    change: Change
    item_id: str | None = None
    """The item that stands for it. For a duplicate, that is another run's."""
    notes: list[str] = []
    """Why it was skipped, or how its item differs from what happened."""
    item: ItemView | None = None
    """Only in a preview."""


class Taken(BaseModel):
    runs: list[TakenRun]
    limited: bool
    """More runs pass the filter than its `limit`."""
    failed_by: VersionRef | None
    """The highest version of the filter's evaluator that has failed something."""
    tool_calls_withheld: str | None
    """Why the items have no recorded tool calls."""


class AddedRuns(StoredDataset, Taken):
    pass


class PreviewedRuns(Taken):
    version: DatasetVersionView | None
    """The dataset's newest, if it exists."""


class SelectedRuns(PreviewedRuns):
    created: bool


async def add_runs(ctx: Context, caller: Caller, dataset_id: str, body: FromRuns) -> AddedRuns:
    """Adds a version with the newest one's items, and an item for each run that it lacks."""
    selected = await selected_by(ctx, caller, body)
    taken = await add_selected(ctx, caller, dataset_id, selected, body, dry_run=False, named=body.needs_each)
    if taken.version is None:
        detail = f"The filter gave no item, so {dataset_id} was not created. `selection` says why."
        raise Problem(
            422,
            "nothing_to_add",
            detail,
            selection=taken.model_dump(mode="json", include=set(Taken.model_fields)),
        )
    return AddedRuns(**dict(taken))


async def preview(ctx: Context, caller: Caller, dataset_id: str, body: FromRuns) -> PreviewedRuns:
    return await preview_selected(ctx, caller, dataset_id, await selected_by(ctx, caller, body), body)


async def preview_selected(
    ctx: Context, caller: Caller, dataset_id: str, selected: Selected, body: FromRuns
) -> PreviewedRuns:
    taken = await add_selected(ctx, caller, dataset_id, selected, body, dry_run=True, named=body.needs_each)
    await record_export(ctx, caller, f"runs for {dataset_id}")
    return PreviewedRuns(**dict(taken))


async def selected_by(ctx: Context, caller: Caller, body: FromRuns) -> Selected:
    if body.filter:
        return await select(ctx, caller, body.filter)
    return Selected(list(dict.fromkeys(run_id.lower() for run_id in body.run_ids)))


async def add_selected(
    ctx: Context,
    caller: Caller,
    dataset_id: str,
    selected: Selected,
    terms: ItemTerms,
    dry_run: bool,
    named: bool = False,
) -> SelectedRuns:
    """A run that cannot be an item is skipped, unless the caller `named` it. That is an error."""
    await datasets.require_readable(ctx, caller)
    withheld = await datasets.why_calls_are_hidden(ctx, caller)
    readable = [ContentKind.MODEL_TRANSCRIPT] if withheld else list(ContentKind)
    options = ItemOptions(readable, terms.expect_recorded, terms.partial_history, terms.tags)
    maker, made, skipped = _Maker(ctx, caller.project_id, options), list[MadeItem](), list[TakenRun]()
    wanted = [(run_id, False) for run_id in selected.run_ids]
    for run_id, whole_session in wanted + [(await maker.last_of(key), True) for key in selected.session_keys]:
        try:
            made.append(await maker.make(run_id, whole_session))
        except NotReplayable as why:
            if named:
                raise Invalid("run_ids", f"The run {run_id} {why}") from None
            skipped.append(TakenRun(run_id=run_id, change=Change.SKIPPED, notes=[f"It {why}"]))
        except Problem as problem:
            if named or problem.code != "run_not_found":
                raise
            skipped.append(TakenRun(run_id=run_id, change=Change.SKIPPED, notes=[_NO_RUN]))
    version, created, additions = await datasets.extend(
        ctx, caller, dataset_id, [each.item for each in made], not named, dry_run
    )
    return SelectedRuns(
        version=version,
        created=created,
        runs=[_taken(*pair, withheld, dry_run) for pair in zip(made, additions, strict=True)] + skipped,
        limited=selected.limited,
        failed_by=selected.failed_by,
        tool_calls_withheld=withheld,
    )


def _taken(made: MadeItem, addition: Addition, withheld: str | None, with_item: bool) -> TakenRun:
    return TakenRun(
        run_id=made.item.source_run_id or "",
        change=addition.change,
        item_id=addition.item.id,
        notes=list(made.notes),
        item=datasets.item_view(addition.item, withheld) if with_item else None,
    )


class _Maker:
    """Makes items, and keeps the content of the session that it read last, whose runs often come together."""

    def __init__(self, ctx: Context, project_id: str, options: ItemOptions) -> None:
        self._ctx, self._project_id, self._options = ctx, project_id, options
        self._read: dict[str, RecordedRun | Turn] = {}

    async def last_of(self, session_key: str) -> str:
        members = runs.counted_in_session(await self._members(session_key))
        turns = [each for each in members if is_turn(each.run, members[0].run)]
        return (turns or members)[-1].run.run_id

    async def make(self, run_id: str, whole_session: bool) -> MadeItem:
        found = await runs.load_with_content(self._ctx.db, self._ctx.reader, self._project_id, run_id)
        if found is None:
            raise not_found("run", run_id, "A run's id is its trace id; `jurat runs list` shows them.")
        stored, run = found[0], found[0].run
        others = [
            each.run
            for each in (await self._members(run.session_key) if run.session_key else ())
            if each.key != stored.key
            and each.experiment_run == stored.experiment_run
            and is_turn(each.run, run)
        ]
        before = [each.run_id for each in others if 0 < each.start_ns < run.start_ns]
        self._read = {each: await self._recorded(each) for each in before[-MAX_EARLIER_RUNS:]}
        earlier = list(self._read.values())
        if len(before) > MAX_EARLIER_RUNS:
            earlier.insert(0, Turn(gap=f"its session has more than {MAX_EARLIER_RUNS} runs before it"))
        last = RecordedRun(run, found[1])
        made = await asyncio.to_thread(item_of, last, earlier, self._options, whole_session)
        if any(each.start_ns in (0, run.start_ns) or not run.start_ns for each in others):
            return replace(made, notes=(*made.notes, _NO_TIMES))
        return made

    async def _members(self, session_key: str) -> list[StoredRun]:
        async with self._ctx.db.read() as conn:
            return await runs.of_session(conn, self._project_id, session_key)

    async def _recorded(self, run_id: str) -> RecordedRun | Turn:
        if known := self._read.get(run_id):
            return known
        found = await runs.load_with_content(self._ctx.db, self._ctx.reader, self._project_id, run_id)
        return RecordedRun(found[0].run, found[1]) if found else Turn(gap=f"the run {run_id} was deleted")
