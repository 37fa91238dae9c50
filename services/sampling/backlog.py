"""Lists the subjects in the backlogs of a project's rules, or in that of one rule or backfill."""

from dataclasses import dataclass
from datetime import datetime

from engine.access import Caller
from engine.evaluations.subjects import SubjectKind
from engine.sampling.backlog import Stage
from services.context import Context
from services.evaluations.results import EvaluatorName
from services.paging import Page, Paging
from services.problems import not_found
from store.sampling import backfills, backlog, rules


@dataclass(frozen=True)
class BacklogItem:
    job_id: str
    """The rule's or the backfill's id."""
    evaluator: EvaluatorName
    subject_kind: SubjectKind
    subject_ref: str
    stage: Stage
    due_at: datetime
    """When it may start or, if it is over budget, when it was refused."""
    evaluation_id: str | None


async def page(
    ctx: Context, caller: Caller, job_id: str | None, stage: Stage | None, paging: Paging
) -> Page[BacklogItem]:
    """With no `stage`, lists the subjects that have not started: those that wait, for budget or otherwise."""
    stages = [stage] if stage else [Stage.WAITING, Stage.OVER_BUDGET]
    async with ctx.db.read() as conn:
        jobs = {
            rule.rule_id: (rule.evaluator_id, rule.version, rule.subject_kind)
            for rule in await rules.of_projects(conn, [caller.project_id])
            if job_id in (None, rule.rule_id)
        }
        if job_id and not jobs:
            backfill = await backfills.get(conn, job_id)
            if backfill is None or backfill.project_id != caller.project_id:
                raise not_found("rule or backfill", job_id)
            jobs = {job_id: (backfill.evaluator_id, backfill.version, SubjectKind.RUN)}
        found = await backlog.page(conn, list(jobs), stages, paging.after(tuple[str, str]), paging.fetch)
    items = []
    for entry, at_stage in found:
        name, number, kind = jobs[entry.job_id]
        about = (entry.job_id, EvaluatorName(evaluator_id=name, version=number), kind, entry.subject_ref)
        items.append(BacklogItem(*about, at_stage, entry.due_at, entry.evaluation_id))
    return paging.page(items, lambda item: (item.job_id, item.subject_ref))
