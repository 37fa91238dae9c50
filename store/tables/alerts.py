"""Tables for monitors and the webhook outbox."""

import sqlalchemy as sa

from engine.monitoring.events import DeliveryState, EventType
from engine.monitoring.monitors import MonitorConfig, MonitorState
from engine.why.findings import AlertFindings
from store.columns import EnumText, JsonDocument, Serial, UtcDateTime, metadata, partial_index
from store.tables.tenancy import projects

monitors = sa.Table(
    "monitors",
    metadata,
    sa.Column("project_id", sa.ForeignKey(projects.c.project_id), primary_key=True),
    sa.Column("monitor_id", sa.Text, primary_key=True),
    sa.Column("config", JsonDocument(MonitorConfig), nullable=False),
    sa.Column("configured_at", UtcDateTime, nullable=False),
    sa.Column("state", EnumText(MonitorState), nullable=False),
    sa.Column("breached", sa.Boolean, nullable=False),
    sa.Column("announced", EnumText(MonitorState), nullable=False),
    sa.Column("changed_at", UtcDateTime, nullable=False),
    sa.Column("findings", JsonDocument(AlertFindings)),
)

deliveries = sa.Table(
    "deliveries",
    metadata,
    sa.Column("serial", Serial, primary_key=True),
    sa.Column("message_id", sa.Text, nullable=False),
    sa.Column("webhook", sa.Text, nullable=False),
    sa.Column("project_id", sa.Text, nullable=False),
    sa.Column("event_type", EnumText(EventType), nullable=False),
    sa.Column("body", sa.Text, nullable=False),
    sa.Column("state", EnumText(DeliveryState), nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False, default=0),
    sa.Column("last_fault", sa.Text),
    sa.Column("created_at", UtcDateTime, nullable=False, index=True),
    # Set exactly while the delivery is pending.
    sa.Column("due_at", UtcDateTime),
    sa.UniqueConstraint("message_id", "webhook"),
    sa.Index(None, "project_id", "serial"),
)

PENDING = deliveries.c.due_at.is_not(None)
partial_index("ix_deliveries_pending", PENDING, *deliveries.c["webhook", "due_at"])
