"""Reading runs and sessions: their facts, and their content as far as the policy allows."""

import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from typing import Annotated

from pydantic import BaseModel, Field, FiniteFloat

from engine.access import Caller
from engine.policy import ContentKind
from engine.scores import conditions
from engine.short_names import long_name
from engine.traces import gaps, sessions, step_values, users
from engine.traces.content import Passage, RunContent
from engine.traces.gaps import Gap
from engine.traces.runs import RunStatus, Step
from engine.validation import OMIT_IF_NONE, Invalid
from services import masking
from services.context import Context
from services.paging import Page, Paging, Serial
from services.problems import not_found
from services.scores import outside
from services.scores.conditions import check, check_sort, check_where
from services.scores.outside import ScoreView
from services.tenancy import policy
from services.tenancy.audit import record_export
from store.database import now
from store.traces import ranking, runs
from store.traces.runs import Group, RunFilter, StoredRun

_MAX_GROUPS = 1000
_SignedKey = Annotated[int, Field(gt=-(2**63), lt=2**63)]


class RunSummary(BaseModel):
    run_id: str
    settled: bool
    has_root: bool
    status: RunStatus | None
    session_key: str | None
    turn_id: str | None
    service: str | None
    environment: str | None
    agent_name: str | None
    metadata: dict[str, str]
    started_at: datetime | None
    received_at: datetime
    duration_ms: float | None
    step_count: int
    model_calls: int
    tool_calls: int
    error_steps: int
    input_tokens: int | None
    output_tokens: int | None
    cost_nanos: int | None
    evaluation_call: bool
    provider_span_only: bool
    experiment_run: bool
    content_erased: bool
    lost_spans: int
    trimmed_spans: int
    unread_spans: int


class ListedRun(RunSummary):
    sort_value: Annotated[bool | float | str | None, OMIT_IF_NONE] = None
    """In a list that is sorted by a score, the run's own."""


class RunDetail(RunSummary):
    steps: tuple[Step, ...]
    gaps: list[Gap]
    scores: list[ScoreView]
    """The newest outside scores of the run, its steps and its session."""


class ReadableContent(BaseModel):
    run_id: str
    content_erased: bool
    user_id: str | None
    question: str | None
    answer: str | None
    transcript: list[Passage]
    withheld: dict[ContentKind, str]
    """Each kind that was left out of `transcript`, with the reason."""


@dataclass(frozen=True)
class SessionDetail(sessions.Session):
    runs: list[RunSummary]
    scores: list[ScoreView]


async def parse_where(ctx: Context, caller: Caller, pairs: Iterable[str]) -> dict[str, str]:
    """Parses `name=value` texts, as `--where` takes them, and comparisons such as `score:stars<3`."""
    where = split_where(ctx, pairs)
    if conditions.among(where):
        async with ctx.db.read() as conn:
            await check_where(conn, caller.project_id, where)
    return {name: await masking.lookup(ctx, caller.project_id, value, name) for name, value in where.items()}


def split_where(ctx: Context, pairs: Iterable[str]) -> dict[str, str]:
    """The same, with the values left as they were written, as a rule or a monitor stores them."""
    where: dict[str, str] = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if conditions.is_score(pair.strip()):
            name, value = conditions.split_condition(pair)
            equals = value
        if not equals:
            raise Invalid("where", f"{pair!r} has no value. Write name=value.")
        if where.setdefault(check_filter(ctx, name.strip()), value) != value:
            raise Invalid("where", f"{name} is given two values, and a run has only one.")
        check_status(name.strip(), value)
    return where


def check_status(name: str, value: str, field: str = "where") -> None:
    if name == "status" and long_name(value, RunStatus) not in tuple(RunStatus):
        raise Invalid(field, f"No run has the status {value!r}. Use completed or failed.")


async def check_group_by(ctx: Context, caller: Caller, name: str) -> str:
    if conditions.is_score(name):
        async with ctx.db.read() as conn:
            await check(conn, caller.project_id, conditions.source_of(name, "group_by"), None, "group_by")
    return check_slice(ctx, "group_by", name)


def check_filter(ctx: Context, name: str) -> str:
    """A query may also select runs by what their steps used. A run has several of those, so none groups."""
    if not name.startswith(step_values.PREFIX):
        return check_slice(ctx, "where", name)
    if name not in step_values.NAMES:
        raise Invalid("where", f"Steps have no {name!r}. Use one of {', '.join(step_values.NAMES)}.")
    return name


def check_slice(ctx: Context, field: str, name: str) -> str:
    known = [*runs.SLICES, *ctx.reader.metadata_names]
    if conditions.is_score(name):
        conditions.source_of(name, field)
    elif name not in known:
        choices = f"one of {', '.join(known)}, score:NAME or result:EVALUATOR"
        raise Invalid(field, f"Runs have no {name!r}. Use {choices}, or add it to `metadata_attributes`.")
    return name


async def page(
    ctx: Context, caller: Caller, filters: RunFilter, paging: Paging, sort: str | None = None
) -> Page[ListedRun]:
    """Lists the newest first, or by the score that `sort` names: lowest first, or with a `-` highest."""
    if sort:
        return await _page_by_score(ctx, caller, filters, paging, sort)
    async with ctx.db.read() as conn:
        rows = await runs.newest(conn, caller.project_id, filters, paging.after(Serial), paging.fetch)
    kept, cursor = paging.cut(rows, lambda stored: stored.key)
    return Page(items=[ListedRun(**vars(summarise(stored))) for stored in kept], next_cursor=cursor)


async def _page_by_score(
    ctx: Context, caller: Caller, filters: RunFilter, paging: Paging, sort: str
) -> Page[ListedRun]:
    source, descending = conditions.source_of(sort.removeprefix("-"), "sort"), sort.startswith("-")
    after = paging.after(tuple[FiniteFloat, str, _SignedKey])
    async with ctx.db.read() as conn:
        await check_sort(conn, caller.project_id, source)
        rows = await ranking.by_score(
            conn, caller.project_id, filters, source, descending, after, paging.fetch
        )
    kept, cursor = paging.cut(rows, lambda ranked: ranked.position)
    items = [ListedRun(**vars(summarise(each.stored)), sort_value=each.value) for each in kept]
    return Page(items=items, next_cursor=cursor)


def id_prefix(typed: str, field: str = "id_prefix") -> str:
    """Checks the beginning of a run's id. It may be written as a UUID is, with hyphens."""
    prefix = typed.strip().lower().replace("-", "")
    if not re.fullmatch("[0-9a-f]{4,32}", prefix):
        raise Invalid(field, "A run's id has 32 characters, 0 to 9 and a to f. Give at least the first four.")
    return prefix


async def groups(ctx: Context, caller: Caller, filters: RunFilter, group_by: str) -> Page[Group]:
    name = await check_group_by(ctx, caller, group_by)
    filters = replace(filters, experiment_run=bool(filters.experiment_run))
    async with ctx.db.read() as conn:
        return Page(items=await runs.groups(conn, caller.project_id, filters, name, _MAX_GROUPS))


async def detail(ctx: Context, caller: Caller, run_id: str) -> RunDetail:
    stored, content = await _load(ctx, caller, run_id)
    lacking = gaps.find(stored.run, None if stored.content_erased else content)
    scores = await outside.of_run(ctx, caller, stored.run.run_id, stored.run.session_key)
    return RunDetail(**vars(summarise(stored)), steps=stored.run.steps, gaps=lacking, scores=scores)


async def content(ctx: Context, caller: Caller, run_id: str) -> ReadableContent:
    """Returns the passages that the caller may read. Refuses one who may read no kind at all."""
    stored, recorded = await _load(ctx, caller, run_id)
    withheld = await policy.withheld_kinds(ctx, caller)
    await record_export(ctx, caller, stored.run.run_id)

    def readable(passage: Passage | None) -> bool:
        return passage is not None and withheld.keys().isdisjoint(passage.kinds)

    question, answer = recorded.question, recorded.answer
    return ReadableContent(
        run_id=stored.run.run_id,
        content_erased=stored.content_erased,
        user_id=None if ContentKind.MODEL_TRANSCRIPT in withheld else recorded.user_id,
        question=question.text if question and readable(question) else None,
        answer=answer.text if answer and readable(answer) else None,
        transcript=list(filter(readable, recorded.transcript)),
        withheld=withheld,
    )


async def session(ctx: Context, caller: Caller, key: str) -> SessionDetail:
    project_id = caller.project_id
    forms = users.stored_forms("session_key", await masking.lookup(ctx, project_id, key))
    async with ctx.db.read() as conn:  # Its earlier runs may have come before masking was turned on.
        members = [stored for form in forms[::-1] for stored in await runs.of_session(conn, project_id, form)]
    if not members:
        raise not_found("session", key, "`jurat runs list --group-by session_key` shows the keys.")
    key = members[-1].run.session_key or key
    rollup = sessions.roll_up(key, [stored.run for stored in runs.counted_in_session(members)])
    scores = await outside.of_run(ctx, caller, None, key)
    return SessionDetail(**asdict(rollup), runs=[summarise(stored) for stored in members], scores=scores)


def summarise(stored: StoredRun) -> RunSummary:
    run = stored.run
    return RunSummary(
        **{name: getattr(run, name) for name in RunSummary.model_fields if hasattr(run, name)},
        settled=stored.is_settled(now()),
        started_at=datetime.fromtimestamp(run.start_ns / 1e9, UTC) if run.start_ns else None,
        received_at=stored.received_at,
        experiment_run=stored.experiment_run,
        content_erased=stored.content_erased,
    )


async def _load(ctx: Context, caller: Caller, run_id: str) -> tuple[StoredRun, RunContent]:
    found = await runs.load_with_content(ctx.db, ctx.reader, caller.project_id, run_id.lower())
    if found is None:
        raise not_found("run", run_id, "A run's id is its trace id; `jurat runs list` shows them.")
    return found
