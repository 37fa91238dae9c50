"""Applying a folder, in one transaction. A dry run is the same transaction, rolled back."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from pydantic import BaseModel, Field, StrictBool

from api.context import Context
from api.problems import Problem
from api.services import evaluators
from api.services.configuration.writer import Writer
from engine.access import Caller
from engine.configuration import Change, Document, Faults, Part, part_of
from engine.evaluators.versions import Definition
from engine.text import Text
from engine.validation import Strict
from store import rules
from store.database import take_lock

MOST_FILES = 1000


class Apply(Strict):
    files: dict[Text, Document] = Field(min_length=1, max_length=MOST_FILES)
    """By path. The path only names the file in messages, and orders an evaluator's versions."""
    dry_run: StrictBool = False
    prune: StrictBool = False


class Applied(BaseModel):
    dry_run: bool
    changes: list[Change]


async def apply(ctx: Context, caller: Caller, asked: Apply) -> Applied:
    faults = Faults()
    files: dict[Part, dict[str, Document]] = {part: {} for part in Part}
    for file, document in sorted(asked.files.items()):
        with _blaming(faults, file):
            files[part_of(document)][file] = document
    drafts = await _resolve(ctx, caller, files[Part.EVALUATOR], faults)
    faults.raise_any()
    async with ctx.db.write() as conn, conn.begin_nested() as attempt:
        await take_lock(conn, f"configuration {caller.project_id}")
        await rules.lock(conn)
        writer = await Writer.begin(ctx, caller, conn, faults)
        for file, (request, definition) in drafts.items():
            with _blaming(faults, file):
                await writer.evaluator(file, request, definition)
        # Otherwise each rule of a faulty evaluator would be blamed too.
        faults.raise_any()
        for part, write in (
            (Part.RULE, writer.rule),
            (Part.MONITOR, writer.monitor),
            (Part.POLICY, writer.policy),
            (Part.BUDGET, writer.budget),
        ):
            for file, document in files[part].items():
                with _blaming(faults, file):
                    await write(file, document)
        faults.raise_any()
        await writer.finish(asked.prune)
        if asked.dry_run:
            await attempt.rollback()
    return Applied(dry_run=asked.dry_run, changes=writer.changes)


async def _resolve(
    ctx: Context, caller: Caller, files: Mapping[str, Document], faults: Faults
) -> dict[str, tuple[evaluators.NewEvaluator, Definition]]:
    """It may call tool servers, so it comes before the write."""
    drafts = {}
    for file, document in files.items():
        with _blaming(faults, file):
            request = evaluators.NewEvaluator.model_validate(document)
            drafts[file] = request, await evaluators.resolve(ctx, caller, request.kind, request)
    return drafts


@contextmanager
def _blaming(faults: Faults, file: str) -> Iterator[None]:
    try:
        with faults.of(file):
            yield
    except Problem as problem:
        problem.detail = f"{file}: {problem.detail}"
        raise
