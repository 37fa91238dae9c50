"""Applies a folder of configuration files in one transaction. A dry run rolls the transaction back."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from pydantic import BaseModel, Field, StrictBool

from engine.access import Caller
from engine.configuration import Change, ConfigPart, Document, FileErrors, part_of
from engine.evaluators.versions import Definition
from engine.text import Text
from engine.validation import Strict
from services.configuration.writer import Writer
from services.context import Context
from services.evaluators import evaluators
from services.problems import Problem
from services.tenancy import budget
from store.sampling import rules
from store.tenancy import projects

MAX_FILES = 1000


class Apply(Strict):
    files: dict[Text, Document] = Field(min_length=1, max_length=MAX_FILES)
    """The files by path. A path only names its file in messages, and orders an evaluator's versions."""
    dry_run: StrictBool = False
    prune: StrictBool = False


class Applied(BaseModel):
    dry_run: bool
    changes: list[Change]
    warning: str | None = None
    """With the folder's budgets, how one project could still use up another's."""


async def apply(ctx: Context, caller: Caller, body: Apply) -> Applied:
    errors = FileErrors()
    files: dict[ConfigPart, dict[str, Document]] = {part: {} for part in ConfigPart}
    for file, document in sorted(body.files.items()):
        with _errors_in(errors, file):
            files[part_of(document)][file] = document
    drafts = await _resolve(ctx, caller, files[ConfigPart.EVALUATOR], errors)
    errors.raise_any()
    async with ctx.db.write() as conn, conn.begin_nested() as savepoint:
        await projects.lock_configuration(conn, caller.project_id)
        await rules.lock(conn, caller.project_id)
        writer = await Writer.begin(ctx, caller, conn, errors)
        for file, (request, definition) in drafts.items():
            with _errors_in(errors, file):
                await writer.evaluator(file, request, definition)
        # Otherwise each rule of a faulty evaluator would be reported too.
        errors.raise_any()
        for part, write in (
            (ConfigPart.RULE, writer.rule),
            (ConfigPart.MONITOR, writer.monitor),
            (ConfigPart.POLICY, writer.policy),
            (ConfigPart.BUDGET, writer.budget),
        ):
            for file, document in files[part].items():
                with _errors_in(errors, file):
                    await write(file, document)
        errors.raise_any()
        await writer.other_project_budgets(body.prune)
        if shared := writer.budget_files.get(None):
            with _errors_in(errors, shared[0]):
                await writer.organisation_budget(*shared)
        await writer.finish(body.prune)
        warning = await budget.warning_for(conn, caller) if writer.budget_files else None
        if body.dry_run:
            await savepoint.rollback()
    return Applied(dry_run=body.dry_run, changes=writer.changes, warning=warning)


async def _resolve(
    ctx: Context, caller: Caller, files: Mapping[str, Document], errors: FileErrors
) -> dict[str, tuple[evaluators.NewEvaluator, Definition]]:
    """Resolves the evaluators' definitions. It may call tool servers, so it runs before the transaction."""
    drafts = {}
    for file, document in files.items():
        with _errors_in(errors, file):
            request = evaluators.NewEvaluator.model_validate(document)
            drafts[file] = request, await evaluators.resolve(ctx, caller, request.kind, request)
    return drafts


@contextmanager
def _errors_in(errors: FileErrors, file: str) -> Iterator[None]:
    try:
        with errors.collect(file):
            yield
    except Problem as problem:
        problem.detail = f"{file}: {problem.detail}"
        raise
