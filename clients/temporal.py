"""A Temporal client that starts, signals, cancels and watches workflows."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from enum import Enum, auto
from urllib.parse import quote

from temporalio.api.enums.v1 import IndexedValueType
from temporalio.api.history.v1 import HistoryEvent
from temporalio.api.operatorservice.v1 import AddSearchAttributesRequest
from temporalio.api.workflow.v1 import PendingActivityInfo
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client, WorkflowExecutionStatus, WorkflowFailureError
from temporalio.common import (
    Priority,
    SearchAttributeKey,
    SearchAttributePair,
    TypedSearchAttributes,
    WorkflowIDReusePolicy,
)
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from engine.evaluations.identity import SEARCH_ATTRIBUTES, WAKE_SIGNAL, WORKFLOW_TYPE, EvaluationInput

_TIMEOUT_SECONDS = 8


class TemporalUnavailable(Exception):
    """Temporal did not take the request. The same one may succeed later."""


class WorkflowStatus(Enum):
    RUNNING = auto()
    CANCELLED = auto()
    CLOSED = auto()
    UNKNOWN = auto()
    """The workflow was never started, or is past its retention."""


class Orchestrator:
    """Controls workflows. Starting one twice, or waking or cancelling one that has ended, does nothing."""

    def __init__(self, client: Client, task_queue: str) -> None:
        self.client, self.task_queue = client, task_queue

    async def start_evaluation(self, evaluation: EvaluationInput) -> None:
        pairs = [
            SearchAttributePair(SearchAttributeKey.for_keyword(k), v)
            for k, v in evaluation.search_values.items()
        ]
        async with translate_errors():
            await self.client.start_workflow(
                WORKFLOW_TYPE,
                evaluation,
                id=evaluation.execution.workflow_id,
                task_queue=self.task_queue,
                id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
                search_attributes=TypedSearchAttributes(pairs),
                priority=Priority(evaluation.priority, evaluation.fairness_key),
                static_summary=f"{evaluation.evaluator_id}@{evaluation.version} ({evaluation.origin})",
                # A worker in this process gets the first task with the answer, which saves Temporal a write.
                request_eager_start=True,
            )

    async def keep_running(self, workflow_type: str, workflow_id: str, *args: object) -> None:
        """Starts a workflow unless it is running, even if it has run before."""
        async with translate_errors():
            await self.client.start_workflow(
                workflow_type, args=args, id=workflow_id, task_queue=self.task_queue
            )

    async def start_or_wake(self, workflow_type: str, workflow_id: str, argument: object) -> None:
        async with translate_errors():
            await self.client.start_workflow(
                workflow_type, argument, id=workflow_id, task_queue=self.task_queue, start_signal=WAKE_SIGNAL
            )

    async def wake(self, workflow_id: str) -> None:
        async with translate_errors(ignore_not_found=True):
            await self.client.get_workflow_handle(workflow_id).signal(WAKE_SIGNAL)

    async def cancel(self, workflow_id: str) -> None:
        async with translate_errors(ignore_not_found=True):
            await self.client.get_workflow_handle(workflow_id).cancel()

    async def status(self, workflow_id: str) -> WorkflowStatus:
        async with translate_errors(ignore_not_found=True):
            status = (await self.client.get_workflow_handle(workflow_id).describe()).status
            if status is WorkflowExecutionStatus.RUNNING:
                return WorkflowStatus.RUNNING
            if status is WorkflowExecutionStatus.CANCELED:
                return WorkflowStatus.CANCELLED
            return WorkflowStatus.CLOSED
        return WorkflowStatus.UNKNOWN

    async def ended(self, workflow_id: str) -> None:
        """Returns when the workflow has ended in any way, or Temporal cannot tell."""
        with suppress(WorkflowFailureError, RPCError, RuntimeError):
            await self.client.get_workflow_handle(workflow_id).result()

    async def ping(self) -> None:
        """Raises TemporalUnavailable at once if Temporal is down. The SDK's retries would take seconds."""
        request = DescribeNamespaceRequest(namespace=self.client.namespace)
        async with translate_errors():
            try:
                await self.client.workflow_service.describe_namespace(request)
            except RPCError:
                # Temporal replaces each connection every five minutes, and a call at that moment fails.
                await self.client.workflow_service.describe_namespace(request)

    async def register_search_attributes(self) -> bool:
        """Registers them, or returns False if the cluster forbids it, as Temporal Cloud does."""
        keywords = dict.fromkeys(SEARCH_ATTRIBUTES, IndexedValueType.INDEXED_VALUE_TYPE_KEYWORD)
        request = AddSearchAttributesRequest(namespace=self.client.namespace, search_attributes=keywords)
        try:
            await self.client.operator_service.add_search_attributes(request, retry=True)
        except RPCError as error:
            return error.status is RPCStatusCode.ALREADY_EXISTS
        return True


@asynccontextmanager
async def translate_errors(ignore_not_found: bool = False) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(_TIMEOUT_SECONDS):
            yield
    except WorkflowAlreadyStartedError:
        pass
    except RPCError as error:
        if not (ignore_not_found and error.status is RPCStatusCode.NOT_FOUND):
            raise TemporalUnavailable(error.status.name) from None
    except (TimeoutError, RuntimeError):  # A client's first connection fails with the latter.
        raise TemporalUnavailable(RPCStatusCode.UNAVAILABLE.name) from None


@dataclass(frozen=True)
class RecordedHistory:
    events: Sequence[HistoryEvent]
    pending: Sequence[PendingActivityInfo]
    """The running activities. Temporal adds their attempts to the history only when they end."""


async def fetch(client: Client, workflow_id: str) -> RecordedHistory | None:
    """Returns a workflow's history, or None if it was never started or is past its retention."""
    handle = client.get_workflow_handle(workflow_id)
    async with translate_errors(ignore_not_found=True):
        events = (await handle.fetch_history()).events
        return RecordedHistory(events, (await handle.describe()).raw_description.pending_activities)
    return None


def ui_link(ui_url: str | None, namespace: str, workflow_id: str) -> str | None:
    """Returns the URL of the workflow's latest run in Temporal's UI, if a UI is configured."""
    if not ui_url:
        return None
    names = quote(namespace, safe=""), quote(workflow_id, safe="")
    return f"{ui_url.rstrip('/')}/namespaces/{names[0]}/workflows/{names[1]}"
