"""The workflow with which `jurat doctor` finds a live worker, and asks it about its set-up."""

from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

from activities.contracts.checkup import Examination, examine_worker
from engine.checks import Check

LONGEST = timedelta(seconds=60)


@workflow.defn
class Checkup:
    @workflow.run
    async def run(self, asked: Examination | None) -> list[Check]:
        """With nothing asked, it only shows that a worker runs."""
        if asked is None:
            return []
        return await workflow.execute_activity(
            examine_worker,
            asked,
            summary="Check the worker's set-up",
            start_to_close_timeout=LONGEST,
            retry_policy=RetryPolicy(maximum_attempts=1),
        )
