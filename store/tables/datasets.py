"""Tables for datasets' versions and their items."""

import sqlalchemy as sa

from engine.datasets.items import Item
from store.columns import JsonDocument, Serial, UtcDateTime, metadata, partial_index
from store.tables.tenancy import projects

dataset_versions = sa.Table(
    "dataset_versions",
    metadata,
    sa.Column("key", Serial, primary_key=True),
    sa.Column("project_id", sa.ForeignKey(projects.c.project_id), nullable=False),
    sa.Column("dataset_id", sa.Text, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("digest", sa.Text, nullable=False),
    sa.Column("item_count", sa.Integer, nullable=False),
    sa.Column("created_at", UtcDateTime, nullable=False),
    sa.Column("metadata_digest", sa.Text),
    sa.Column("conversation_digest", sa.Text),
    sa.Column("scratch", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("discard_at", UtcDateTime, index=True),
    sa.UniqueConstraint("project_id", "dataset_id", "version"),
)

dataset_items = sa.Table(
    "dataset_items",
    metadata,
    sa.Column("dataset", Serial, sa.ForeignKey(dataset_versions.c.key), primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("item_id", sa.Text, nullable=False),
    sa.Column("item", JsonDocument(Item), nullable=False),
    # These repeat `Item.made_from` and `Item.erased`.
    sa.Column("source_run_id", sa.Text, index=True),
    sa.Column("erased", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.UniqueConstraint("dataset", "item_id"),
)
IS_ERASED = dataset_items.c.erased == sa.true()
partial_index("ix_dataset_items_erased", IS_ERASED, dataset_items.c.dataset)
