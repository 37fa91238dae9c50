"""Routes for monitors and webhook deliveries."""

from fastapi import APIRouter, Response

from api.auth import Admin, Configurer, ReaderOrAdmin, ReaderOrConfigurer
from api.dependencies import AppContext, Paged
from api.preconditions import SeenRevision, set_etag
from engine.monitoring.events import DeliveryState, WebhookTest
from engine.monitoring.monitors import MonitorConfig
from services.monitoring import monitors, webhook_tests, webhooks
from services.monitoring.monitors import MonitorView
from services.paging import Page

router = APIRouter(prefix="/api/v1", tags=["monitors"])


@router.put("/evaluation/monitors")
async def put_monitor(
    ctx: AppContext, caller: Configurer, body: MonitorConfig, seen: SeenRevision, response: Response
) -> MonitorView:
    """Makes the monitor, or replaces the one with this `monitor_id`."""
    monitor = await monitors.put(ctx, caller, body, seen)
    set_etag(response, monitors.config_of(monitor))
    return monitor


@router.get("/evaluation/monitors")
async def list_monitors(ctx: AppContext, caller: ReaderOrConfigurer, paging: Paged) -> Page[MonitorView]:
    return await monitors.page(ctx, caller, paging)


@router.get("/evaluation/monitors/{monitor_id}")
async def get_monitor(
    ctx: AppContext, caller: ReaderOrConfigurer, monitor_id: str, response: Response
) -> MonitorView:
    monitor = await monitors.get(ctx, caller, monitor_id)
    set_etag(response, monitors.config_of(monitor))
    return monitor


@router.delete("/evaluation/monitors/{monitor_id}")
async def delete_monitor(
    ctx: AppContext, caller: Configurer, monitor_id: str, seen: SeenRevision
) -> MonitorView:
    return await monitors.delete(ctx, caller, monitor_id, seen)


@router.get("/webhook-deliveries")
async def list_deliveries(
    ctx: AppContext, caller: ReaderOrAdmin, paging: Paged, state: DeliveryState | None = None
) -> Page[webhooks.DeliveryView]:
    """Lists the webhook deliveries of the last seven days, newest first."""
    return await webhooks.page(ctx, caller, state, paging)


@router.post("/webhook-tests")
async def send_test_messages(
    ctx: AppContext, caller: Admin, body: webhook_tests.WebhookTestRequest
) -> Page[WebhookTest]:
    """Sends a test message to the project's webhooks, or to one, and says what each receiver answered."""
    return await webhook_tests.run(ctx, caller, body)
