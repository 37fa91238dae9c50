"""The workflow of one job. Its progress is in the store, so it can continue as new at any point."""

import asyncio

from temporalio import workflow
from temporalio.exceptions import ActivityError

from activities.contracts.bulk import advance_job, cancel_job
from engine.jobs.job import WORKFLOW_TYPE, JobState
from workflows.activity_calls import execute_until_committed, stop_if_cancelled


@workflow.defn(name=WORKFLOW_TYPE)
class JobWorkflow:
    @workflow.run
    async def run(self, job_id: str) -> JobState:
        try:
            state = await execute_until_committed(advance_job, job_id, "Work on the job", minutes=10)
            stop_if_cancelled()
        except (asyncio.CancelledError, ActivityError):
            # An activity that cannot succeed says so in its result, so only a cancellation makes one raise.
            await execute_until_committed(cancel_job, job_id, "Cancel the job")
            raise
        if state is JobState.RUNNING:
            workflow.continue_as_new(job_id)
        return state
