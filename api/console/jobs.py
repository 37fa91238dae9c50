"""What the pages of the two kinds of job share: finding kinds of failure, and improving a judge."""

from collections.abc import Mapping, Sequence

from engine.access import Caller
from engine.evaluators.versions import Version
from services.context import Context
from services.evaluators import evaluators
from services.jobs.jobs import JobView
from services.problems import not_found


async def version_or_newest(
    ctx: Context, caller: Caller, evaluator_id: str, version: int | str | None
) -> Version:
    evaluator = await evaluators.get(ctx, caller, evaluator_id)
    return await evaluators.find_version(ctx, caller, evaluator_id, version or evaluator.version_count)


def terms(given: Mapping[str, object], names: Sequence[str]) -> dict[str, str]:
    """The boxes of a query or a form that were filled in."""
    return {name: text for name in names if (text := str(given.get(name, "")).strip())}


def require_about(job: JobView, evaluator_id: str) -> None:
    if job.evaluator.evaluator_id != evaluator_id:
        raise not_found("job", job.job_id)


def started_since(newest: Sequence[JobView], seen: str) -> JobView | None:
    """Returns a job that the form's page did not list. Sending a form twice then pays for only one."""
    return newest[0] if newest and newest[0].job_id != seen else None
