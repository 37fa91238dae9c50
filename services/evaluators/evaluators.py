"""Writing and reading evaluators. Everything about a version is checked and resolved as it is written."""

from dataclasses import replace
from datetime import datetime
from typing import Annotated, Self

from pydantic import BaseModel, Field, JsonValue, model_validator

from clients.check_pool import LimitExceeded
from engine.access import Actor, Caller, Name, Scope
from engine.audit import Action, Change
from engine.evaluators.base import EvaluatorConfig
from engine.evaluators.code import CodeConfig
from engine.evaluators.defaults import define
from engine.evaluators.judge import JudgeConfig
from engine.evaluators.kinds import EvaluatorKind, parse_config
from engine.evaluators.versions import Definition, Evaluator, Version
from engine.jobs.job import is_draft_of_a_job
from engine.text import Text, canonical_json
from engine.validation import Invalid, Strict
from services.context import Context
from services.evaluators import checks, tools
from services.paging import Page, Paging
from services.problems import Problem, not_found, require
from services.revisions import require_unchanged
from store.calibration import memory
from store.database import Connection, now
from store.evaluators import evaluators
from store.tenancy import audit

_DisplayName = Annotated[Text, Field(min_length=1, max_length=200)]
_Number = Annotated[int, Field(ge=0, lt=2**31)]


class WithConfig(Strict):
    config: dict[str, JsonValue] | None = None
    config_json: str | None = None

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if (self.config is None) == (self.config_json is None):
            raise Invalid("config", "Give either `config`, an object, or `config_json`, the same as text.")
        return self


class NewEvaluator(WithConfig):
    evaluator_id: Name
    kind: EvaluatorKind
    display_name: _DisplayName | None = None
    metric_name: Name | None = None


class NewVersion(WithConfig):
    """A new version's config. It may repeat the evaluator's fields, so that one file serves for both."""

    evaluator_id: Name | None = None
    kind: EvaluatorKind | None = None
    display_name: _DisplayName | None = None
    metric_name: Name | None = None


class EvaluatorView(BaseModel):
    evaluator_id: str
    display_name: str
    metric_name: str
    kind: EvaluatorKind
    created_at: datetime
    version_count: int


class VersionView(BaseModel):
    evaluator_id: str
    version: int
    digest: str
    kind: EvaluatorKind
    metric_name: str
    provider: str | None
    """The provider that a judge is pinned to. It is no part of the digest."""
    config: dict[str, JsonValue]
    config_json: str
    created_at: datetime
    created_by: Actor | None


class Written(BaseModel):
    evaluator: EvaluatorView
    version: VersionView


async def create(ctx: Context, caller: Caller, request: NewEvaluator) -> Written:
    definition, name = await resolve(ctx, caller, request.kind, request), request.evaluator_id
    evaluator = Evaluator(
        name, request.display_name or name, request.metric_name or name, request.kind, now()
    )
    async with ctx.db.write() as conn:
        if not await evaluators.create(conn, caller.project_id, evaluator):
            detail = (
                f"There is already an evaluator {name}. Add a version with `jurat evaluators add-version`."
            )
            raise Problem(409, "evaluator_exists", detail)
        version = await save_version(conn, caller, evaluator, definition)
    return _written(evaluator, version)


async def add_version(
    ctx: Context,
    caller: Caller,
    evaluator_id: str,
    request: NewVersion,
    seen: str | None = None,
    allow_repeat: bool = True,
) -> Written:
    """Adds a version. `seen` is the revision of the version count that the request's author last read."""
    evaluator = await _find(ctx, caller, evaluator_id)
    require_same(evaluator, request)
    named = request.model_copy(update={"evaluator_id": evaluator_id})
    definition = await resolve(ctx, caller, evaluator.kind, named)
    async with ctx.db.write() as conn:
        count = await evaluators.lock_newest(conn, caller.project_id, evaluator_id)
        if not allow_repeat:
            await _refuse_repeat(conn, caller, evaluator_id, count, definition)
        require_unchanged(seen, count, f"the evaluator {evaluator_id}")
        version = await save_version(conn, caller, evaluator, definition)
        if request.display_name:
            await rename(conn, caller, evaluator, request.display_name)
    return _written(replace(evaluator, display_name=request.display_name or evaluator.display_name), version)


async def _refuse_repeat(
    conn: Connection, caller: Caller, evaluator_id: str, newest: int, definition: Definition
) -> None:
    """A version that pins another provider, or its tools as they are now described, is no repeat."""
    last = await evaluators.find_version(conn, caller.project_id, evaluator_id, newest)
    if (
        last
        and (last.digest, last.definition.tools) == (definition.digest, definition.tools)
        and last.definition.runs_on(definition.provider)
    ):
        raise Problem(409, "same_as_newest", f"{last} already has this config.")


async def save_version(
    conn: Connection, caller: Caller, evaluator: Evaluator, definition: Definition
) -> Version:
    """Adds a version. The audit log names it by its digest, since a config may quote content."""
    version = await evaluators.add_version(conn, caller.project_id, evaluator, definition, caller.actor)
    last = await evaluators.find_version(conn, caller.project_id, version.evaluator_id, version.version - 1)
    before, after = ({"version": v.version, "digest": v.digest} if v else None for v in (last, version))
    change = Change(Action.EVALUATOR_VERSION_CREATED, version.evaluator_id, before, after)
    await audit.record(conn, caller.project_id, caller.actor, change)
    return version


async def rename(conn: Connection, caller: Caller, evaluator: Evaluator, display_name: str) -> None:
    await evaluators.rename(conn, caller.project_id, evaluator.evaluator_id, display_name)
    change = Change(Action.EVALUATOR_RENAMED, evaluator.evaluator_id, evaluator.display_name, display_name)
    await audit.record_if_changed(conn, caller.project_id, caller.actor, change)


def require_same(evaluator: Evaluator, request: NewEvaluator | NewVersion) -> None:
    for name in ("evaluator_id", "kind", "metric_name"):
        if getattr(request, name) not in (None, own := getattr(evaluator, name)):
            raise Invalid(
                name, f"This evaluator's is {own}, and no version changes it. Make another evaluator."
            )


async def ensure(ctx: Context, caller: Caller, request: NewEvaluator) -> VersionView:
    """Finds the version that has this definition, or else creates it, and its evaluator if need be."""
    definition, name = await resolve(ctx, caller, request.kind, request), request.evaluator_id
    new = Evaluator(name, request.display_name or name, request.metric_name or name, request.kind, now())
    async with ctx.db.write() as conn:
        await evaluators.create(conn, caller.project_id, new)
        evaluator = await evaluators.get(conn, caller.project_id, name) or new
        if evaluator.kind is not request.kind:
            raise Invalid("kind", f"This evaluator's is {evaluator.kind}. Make another evaluator.")
        version = await evaluators.find_defined_as(conn, caller.project_id, name, definition)
        return view_of(version or await save_version(conn, caller, evaluator, definition))


async def resolve(
    ctx: Context, caller: Caller, kind: EvaluatorKind, written: NewEvaluator | NewVersion
) -> Definition:
    """Validates a config and fills in the server's defaults. Stores nothing."""
    config = await _parse(ctx, kind, written)
    if isinstance(config, CodeConfig):
        config = await checks.pin_code(ctx, caller, config)
    if config.reads_content and not config.uses_model:
        require(caller, Scope.CONTENT_READ)  # Its scores could spell out a run's text, one check at a time.
    if isinstance(config, JudgeConfig) and config.memory:
        await _require_snapshot(ctx, caller, written.evaluator_id, config.memory)
    tool_names = config.allowed_tools if isinstance(config, JudgeConfig) else ()
    return define(kind, config, ctx.judge_defaults, await tools.named(ctx, caller, tool_names), now())


async def _parse(ctx: Context, kind: EvaluatorKind, written: WithConfig) -> EvaluatorConfig:
    fields = written.config if written.config is not None else written.config_json or ""
    if not kind.config_class.is_slow_to_validate:
        return parse_config(kind, fields)
    try:
        return await ctx.checks.run(parse_config, kind, fields)
    except LimitExceeded as limit:
        raise Invalid(
            "config",
            f"Its expression, schema or pattern could not be checked within {limit}. Make it smaller, and "
            "avoid chains of definitions that each refer to the next more than once.",
        ) from None


async def _require_snapshot(ctx: Context, caller: Caller, evaluator_id: str | None, digest: str) -> None:
    async with ctx.db.read() as conn:
        found = evaluator_id and await memory.snapshot(conn, caller.project_id, evaluator_id, digest)
    if not found:
        reason = "This evaluator's memory has no such snapshot, and a version can pin no other's."
        raise Invalid(
            "config.memory", f"{reason} `jurat memory show {evaluator_id or 'NAME'}` gives its own."
        )


async def page(ctx: Context, caller: Caller, paging: Paging) -> Page[EvaluatorView]:
    async with ctx.db.read() as conn:
        rows = await evaluators.of_project(conn, caller.project_id, paging.after(str), paging.fetch)
    views = [EvaluatorView(**vars(evaluator), version_count=count) for evaluator, count in rows]
    return paging.page(views, lambda view: view.evaluator_id)


async def get(ctx: Context, caller: Caller, evaluator_id: str) -> EvaluatorView:
    evaluator = await _find(ctx, caller, evaluator_id)
    async with ctx.db.read() as conn:
        count = await evaluators.version_count(conn, caller.project_id, evaluator_id)
    return EvaluatorView(**vars(evaluator), version_count=count)


async def versions(ctx: Context, caller: Caller, evaluator_id: str, paging: Paging) -> Page[VersionView]:
    await _find(ctx, caller, evaluator_id)
    after = paging.after(_Number) or 0
    async with ctx.db.read() as conn:
        rows = await evaluators.versions_of(conn, caller.project_id, evaluator_id, after, paging.fetch)
    return paging.page([view_of(version) for version in rows], lambda view: view.version)


async def find_version(ctx: Context, caller: Caller, evaluator_id: str, exact: int | str) -> Version:
    version = await ctx.versions.find(caller.project_id, evaluator_id, exact)
    if version is None or is_draft_of_a_job(evaluator_id):  # A model wrote its config, so that is content.
        hint = "`jurat evaluators list` and `jurat evaluators show` name those that exist."
        raise not_found("evaluator version", f"{evaluator_id}@{exact}", hint)
    return version


def view_of(version: Version) -> VersionView:
    definition = version.definition
    return VersionView(
        evaluator_id=version.evaluator_id,
        version=version.version,
        digest=version.digest,
        kind=definition.kind,
        metric_name=version.metric_name,
        provider=definition.provider,
        config=definition.fields,
        config_json=canonical_json(definition.fields),
        created_at=version.created_at,
        created_by=version.created_by,
    )


def _written(evaluator: Evaluator, version: Version) -> Written:
    return Written(
        evaluator=EvaluatorView(**vars(evaluator), version_count=version.version), version=view_of(version)
    )


async def _find(ctx: Context, caller: Caller, evaluator_id: str) -> Evaluator:
    async with ctx.db.read() as conn:
        evaluator = await evaluators.get(conn, caller.project_id, evaluator_id)
    if evaluator is None:
        raise not_found("evaluator", evaluator_id, "`jurat evaluators list` shows them.")
    return evaluator
