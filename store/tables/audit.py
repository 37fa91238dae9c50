"""The audit log's table. Rows are only ever added."""

import sqlalchemy as sa
from pydantic import JsonValue

from engine.access import ActorKind
from engine.audit import Action
from store.columns import EnumText, JsonDocument, Serial, UtcDateTime, metadata

audit_entries = sa.Table(
    "audit_entries",
    metadata,
    sa.Column("serial", Serial, primary_key=True),
    sa.Column("project_id", sa.Text, nullable=False),
    sa.Column("at", UtcDateTime, nullable=False),
    sa.Column("actor", sa.Text, nullable=False),
    sa.Column("actor_kind", EnumText(ActorKind), nullable=False),
    sa.Column("actor_id", sa.Text),
    sa.Column("action", EnumText(Action), nullable=False),
    sa.Column("target", sa.Text, nullable=False),
    sa.Column("before", JsonDocument(JsonValue)),
    sa.Column("after", JsonDocument(JsonValue)),
    sa.Index(None, "project_id", "serial"),
    sa.Index(None, "project_id", "target", "serial"),
)
