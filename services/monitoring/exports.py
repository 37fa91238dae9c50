"""Exports outcomes: one flat row for each execution that has ended, scored or not."""

from datetime import datetime

from pydantic import BaseModel

from engine.access import Caller
from engine.evaluations.identity import Origin
from engine.evaluations.outcomes import ErrorType, Failed, Label, State, Unmeasured
from engine.evaluations.reasons import reason_for
from engine.evaluations.subjects import SubjectKind
from engine.evaluators.versions import Version
from engine.policy import Policy
from engine.validation import Invalid
from services.context import Context
from services.paging import Page, Paging, Serial, cursor_at
from services.tenancy.audit import record_export
from services.tenancy.policy import why_hidden
from store.database import Row
from store.monitoring import exports
from store.monitoring.exports import ExportFilter
from store.tenancy import policies


class Exported(BaseModel):
    cursor: str
    """The cursor that resumes after this row."""
    evaluation_id: str
    execution: int
    generation: int
    evaluator_id: str
    version: int
    evaluator_digest: str
    metric_name: str
    subject_kind: SubjectKind
    subject_ref: str
    run_id: str | None
    origin: Origin
    job_id: str | None
    narrowed: bool
    state: State
    score: float | None
    label: Label | None
    unit: str | None
    criteria: dict[str, float]
    error_type: ErrorType | None
    missing: tuple[str, ...]
    reason: str | None
    explanation: str | None
    cost_nanos: int | None
    run_received_at: datetime | None
    started_at: datetime
    finished_at: datetime
    metadata: dict[str, str]
    choices: tuple[str, ...]


class ExportPage(Page[Exported]):
    cursor: str
    """The cursor that resumes after this page, even if it is the last for now."""
    columns: tuple[str, ...] = tuple(name for name in Exported.model_fields if name != "choices")
    """The columns of a CSV export. They never change, since users append to their files."""


async def page(
    ctx: Context, caller: Caller, filters: ExportFilter, paging: Paging, explanations: bool = False
) -> ExportPage:
    """Returns the next page.

    A filter can leave it short or empty: only a null `next_cursor` means the end.
    """
    project_id = caller.project_id
    owner, after = paging.after(tuple[str, Serial]) or (project_id, 0)
    async with ctx.db.read() as conn:
        unplaced = await exports.has_unplaced(conn, project_id)
    if unplaced:
        async with ctx.db.write() as conn:
            await exports.assign_positions(conn, project_id, paging.fetch)
    async with ctx.db.read() as conn:
        end = await exports.last_position(conn, project_id)
        if owner != project_id or after > end:
            raise Invalid("cursor", "It is from another project or database. Export again without it.")
        last = min(after + paging.limit, end)
        entries = await exports.between(conn, project_id, filters, after, last)
        metadata = await exports.run_metadata_for(conn, entries)
        policy = await policies.get(conn, project_id) if explanations else None
    items = [
        _exported(
            entry,
            await ctx.versions.get(project_id, entry.evaluator_id, entry.version),
            _explanation(caller, policy, entry) if policy else None,
            metadata.get(entry.run, {}),
        )
        for entry in entries
    ]
    if any(item.explanation for item in items):
        await record_export(ctx, caller, "explanations")
    cursor = cursor_at((project_id, last))
    return ExportPage(items=items, cursor=cursor, next_cursor=cursor if last < end else None)


def _explanation(caller: Caller, policy: Policy, entry: Row) -> str | None:
    if entry.result is None:
        return None
    seen = entry.provenance.policy
    return None if seen and why_hidden(caller, policy, seen.transferred) else entry.result.explanation


def _exported(entry: Row, version: Version, explanation: str | None, metadata: dict[str, str]) -> Exported:
    result, unscored = entry.result, entry.unscored
    return Exported(
        **entry._asdict(),
        cursor=cursor_at((entry.project_id, entry.position)),
        evaluator_digest=version.digest,
        metric_name=version.metric_name,
        unit=result and result.unit,
        criteria={each.name: each.score for each in result.criteria} if result else {},
        choices=result.choices if result else (),
        error_type=unscored.error_type if isinstance(unscored, Failed) else None,
        missing=unscored.missing if isinstance(unscored, Unmeasured) else (),
        reason=unscored and reason_for(unscored),
        explanation=explanation,
        run_received_at=entry.received_at,
        metadata=metadata,
    )
