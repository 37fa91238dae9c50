"""Reads the cases that a draft is written from."""

import asyncio
from collections.abc import Sequence

from engine.calibration.memory import freeze, new_example
from engine.evaluations.outcomes import Scored
from engine.evaluations.subjects import SubjectName
from engine.evaluators.versions import Version
from engine.improvement.cases import Case, Judged, model_input, wording_of
from engine.improvement.record import Question
from engine.jobs.inputs import input_bytes
from engine.judge.entries import EvidenceEntry
from engine.policy import Boundary, ContentKind
from services.context import Context
from store.calibration import labels
from store.database import now
from store.evaluations import evaluations, subjects
from store.tenancy import policies


async def read(ctx: Context, version: Version, chosen: Sequence[Judged]) -> list[Case]:
    """Numbers the cases by their place in `chosen`. One whose label or evidence is gone is left out."""
    async with ctx.db.read() as conn:
        stored = await labels.get_many(conn, version.project_id, [each.label_id for each in chosen])
        scored = await evaluations.get_many(conn, [each.evaluation_id for each in chosen])
    label_of, result_of = {e.label.label_id: e.label for e in stored}, {e.evaluation_id: e for e in scored}
    judge, cases = version.judge, []
    for number, each in enumerate(chosen, 1):
        label, result = label_of.get(each.label_id), result_of.get(each.evaluation_id)
        loaded = await subjects.read(
            ctx.db, ctx.reader, version.project_id, each.subject, judge.reads_content
        )
        pieces = await asyncio.to_thread(freeze, loaded.subject, judge) if loaded else ()
        if loaded and label and pieces and result and isinstance(result.outcome, Scored):
            decision = result.provenance and result.provenance.policy
            kinds = decision.transferred if decision else tuple(ContentKind)
            example = new_example(label, pieces, now())
            wording = await asyncio.to_thread(wording_of, loaded.subject, judge)
            cases.append(Case(number, example, each.verdict, result.outcome.explanation, kinds, wording))
    return cases


async def copies_among(
    ctx: Context, version: Version, cases: Sequence[Case], questions: Sequence[Question]
) -> frozenset[SubjectName]:
    """Finds the held-out subjects that a draft could fix by memorising a case, since they repeat one.

    A copy that the version gets right is not among them, so a draft still pays for breaking it.
    """
    known, copies = {case.wording for case in cases if case.wording}, set()
    for each in questions:
        if known and each.verdict != each.label:
            loaded = await subjects.read(ctx.db, ctx.reader, version.project_id, each.subject, True)
            if loaded and await asyncio.to_thread(wording_of, loaded.subject, version.judge) in known:
                copies.add(each.subject)
    return frozenset(copies)


async def input_for(
    ctx: Context, version: Version, task: Version, cases: Sequence[Case]
) -> list[EvidenceEntry]:
    """Leaves out content that may not be read, too, since nobody could read a draft made from it."""
    async with ctx.db.read() as conn:
        policy = await policies.get(conn, version.project_id)
    allowed = policy.allowed(Boundary.JUDGE_TRANSFER) & policy.allowed(Boundary.READ)
    return model_input(version.judge, cases, allowed, input_bytes(ctx.judge_defaults, task.judge))
