"""Sends test messages. A worker makes one attempt at each, and the caller waits for the answers."""

import asyncio
import secrets

from temporalio.client import WorkflowFailureError, WorkflowHandle
from temporalio.service import RPCError

from activities.contracts.worker import WEBHOOK_TEST_TIMEOUT, WebhookTestInput
from clients.temporal import translate_errors
from clients.webhooks import NOT_SLACKS_FORMAT, WebhookError, WebhookFault
from engine.access import Caller, Name, Project
from engine.monitoring.events import EventType, WebhookEvent, WebhookTest
from engine.validation import Strict
from services import doctor
from services.context import Context, WorkerContext
from services.paging import Page
from services.problems import Problem, not_found
from store.database import now
from store.tenancy import projects

_WORKER_WAIT_SECONDS = 10
_NO_WORKER = "Workers send webhooks, and none answered. `jurat doctor` checks that one runs."


class WebhookTestRequest(Strict):
    webhook: Name | None = None
    """By default, each webhook that takes this project's events."""


async def run(ctx: Context, caller: Caller, request: WebhookTestRequest) -> Page[WebhookTest]:
    if not await doctor.has_worker(ctx.orchestrator, _WORKER_WAIT_SECONDS):
        raise Problem(503, "no_worker", _NO_WORKER)
    async with translate_errors():
        handle: WorkflowHandle[object, list[WebhookTest]] = await ctx.orchestrator.client.start_workflow(
            "WebhookTest",
            WebhookTestInput(caller.project_id, request.webhook),
            result_type=list[WebhookTest],
            id=f"webhook-test-{secrets.token_hex(8)}",
            task_queue=ctx.orchestrator.task_queue,
            execution_timeout=WEBHOOK_TEST_TIMEOUT,
        )
    try:
        tests = await asyncio.wait_for(handle.result(), WEBHOOK_TEST_TIMEOUT.total_seconds())
    except (WorkflowFailureError, RPCError, TimeoutError):
        raise Problem(503, "no_worker", _NO_WORKER) from None
    if request.webhook and not tests:
        raise not_found("webhook", request.webhook, "`jurat webhooks test` tries each of this project's.")
    return Page(items=tests)


async def send(ctx: WorkerContext, params: WebhookTestInput) -> list[WebhookTest]:
    async with ctx.db.read() as conn:
        project = await projects.get(conn, params.project_id)
    names = [name for name in ctx.webhooks.names_serving(project.name) if params.webhook in (None, name)]
    return await asyncio.gather(*(_send_one(ctx, project, name) for name in names))


async def _send_one(ctx: WorkerContext, project: Project, name: str) -> WebhookTest:
    event = WebhookEvent(EventType.TEST, secrets.token_hex(8), {"webhook": name}, "")
    body, is_slack = event.body(project, ctx.options.public_url, now()), ctx.webhooks.is_slack(name)
    form = "slack" if is_slack else "json"
    if fault := await ctx.webhooks.deliver(name, event.message_id(project), body):
        return WebhookTest(name, form, False, fault.status, *_explain(fault, is_slack))
    remedy = None if ctx.options.public_url else "Set public_url, or messages have no link to the console."
    return WebhookTest(name, form, True, None, "The receiver accepted the message.", remedy)


def _explain(fault: WebhookFault, is_slack: bool) -> tuple[str, str | None]:
    """Returns what happened, and what to do about it."""
    if fault.kind is WebhookError.TIMEOUT:
        return "The receiver did not answer in time.", "Check it, or raise timeout_seconds."
    if fault.status is None:
        return "The receiver could not be reached.", "Check the url, and that workers may connect to it."
    detail = f"The receiver answered {fault.answer}."
    if fault.slack_error == NOT_SLACKS_FORMAT and not is_slack:
        return detail, 'That is how Slack answers. Set format = "slack".'
    if fault.is_final:
        return (
            detail,
            "Check the url, and that its Slack app and channel still exist. Jurat does not retry this.",
        )
    return detail, "Jurat would try a real message again."
