"""The workflow with which `jurat webhooks test` has a worker send test messages."""

from temporalio import workflow
from temporalio.common import RetryPolicy

from activities.contracts.worker import (
    WEBHOOK_TEST_TIMEOUT,
    WebhookTestInput,
    send_test_messages,
)
from engine.monitoring.events import WebhookTest


@workflow.defn(name="WebhookTest")
class WebhookTestWorkflow:
    @workflow.run
    async def run(self, params: WebhookTestInput) -> list[WebhookTest]:
        once = RetryPolicy(maximum_attempts=1)
        return await workflow.execute_activity(
            send_test_messages, params, start_to_close_timeout=WEBHOOK_TEST_TIMEOUT, retry_policy=once
        )
