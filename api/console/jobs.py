"""What the pages of the two kinds of job share: finding kinds of failure, and improving a judge."""

from collections.abc import Sequence

from services.jobs.jobs import JobView
from services.problems import not_found


def require_about(job: JobView, evaluator_id: str) -> None:
    if job.evaluator.evaluator_id != evaluator_id:
        raise not_found("job", job.job_id)


def started_since(newest: Sequence[JobView], seen: str) -> JobView | None:
    """Returns a job that the form's page did not list. Sending a form twice then pays for only one."""
    return newest[0] if newest and newest[0].job_id != seen else None
