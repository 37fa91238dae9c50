"""Starting the workflows of claimed evaluations, or leaving them in the queue until they have a slot."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from engine.access import Project
from engine.admission.tickets import Rank, ticket_for
from engine.evaluations.evaluation import Evaluation
from engine.evaluators.versions import Version
from services.admission import entry
from services.context import Context
from store.database import Connection

_STARTS_AT_ONCE = 10


async def start_workflows(
    ctx: Context, project: Project, version: Version, claimed: Sequence[Evaluation]
) -> None:
    """Starts or queues the workflows of claimed rows, once the claim has committed.

    The rows have one origin, and no caller waits for them. Raises TemporalUnavailable.
    """
    rank = Rank.BULK if any(evaluation.origin.is_bulk for evaluation in claimed) else Rank.DETACHED
    admitted = claimed
    if _needing_slots(version, claimed):
        async with ctx.db.write(starters(version)) as conn:
            admitted = await join_queue(ctx, conn, version, claimed, rank)
    await launch_or_queue(ctx, project, version, claimed, admitted, rank)


def _needing_slots(version: Version, claimed: Sequence[Evaluation]) -> list[Evaluation]:
    """One with a delay joins the queue when it is charged. A batch needs no slot."""
    return [each for each in claimed if version.config.calls_out and not (each.due_at or each.batched)]


async def join_queue(
    ctx: Context, conn: Connection, version: Version, claimed: Sequence[Evaluation], rank: Rank
) -> Sequence[Evaluation]:
    """Returns those whose workflows may start now."""
    if not (
        newcomers := [ticket_for(each, version, rank, False) for each in _needing_slots(version, claimed)]
    ):
        return claimed
    queued = {each.workflow_id for each in await entry.join(ctx, conn, newcomers) if not each.has_workflow}
    return [each for each in claimed if each.workflow_id not in queued]


async def launch_or_queue(
    ctx: Context,
    project: Project,
    version: Version,
    claimed: Sequence[Evaluation],
    admitted: Sequence[Evaluation],
    rank: Rank,
) -> None:
    if len(admitted) < len(claimed):
        ctx.queue.changed.set()
    await launch(ctx, project, version, admitted, rank)


async def launch(
    ctx: Context, project: Project, version: Version, admitted: Sequence[Evaluation], rank: Rank
) -> None:
    inputs = [
        replace(evaluation.workflow_input(version, project.name, ctx.options), detached=rank is Rank.DETACHED)
        for evaluation in admitted
    ]
    for first in range(0, len(inputs), _STARTS_AT_ONCE):
        await asyncio.gather(*map(ctx.orchestrator.start_evaluation, inputs[first : first + _STARTS_AT_ONCE]))


def starters(version: Version) -> str:
    """The `party` for a starter's writes, which must not wait behind its project's running work."""
    return f"starters of {version.project_id}"
