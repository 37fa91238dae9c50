"""Tables for erasing users, for each project's retention, and for the names of deleted experiments."""

import sqlalchemy as sa

from engine.receipts import Reach, Remainder, Removed
from store.columns import EnumText, JsonDocument, Serial, UtcDateTime, metadata
from store.tables.tenancy import projects

# See `store.erasure.run_users`. No key refers to `runs`, since a row may outlive its run.
run_users = sa.Table(
    "run_users",
    metadata,
    sa.Column("project_id", sa.Text, primary_key=True),
    sa.Column("run_id", sa.Text, primary_key=True),
    sa.Column("user_key", sa.Text, primary_key=True),
    sa.Column("session_key", sa.Text, primary_key=True),
    sa.Index(None, "project_id", "user_key", "run_id"),
    sa.Index(None, "project_id", "session_key", "run_id"),
)

erasures = sa.Table(
    "erasures",
    metadata,
    sa.Column("serial", Serial, primary_key=True),
    sa.Column("erasure_id", sa.Text, nullable=False, unique=True),
    sa.Column("project_id", sa.ForeignKey(projects.c.project_id), nullable=False),
    # Emptied when nothing more is to be done, so that a receipt leads to nobody.
    sa.Column("user_keys", JsonDocument(tuple[str, ...]), nullable=False),
    sa.Column("requested_by", sa.Text, nullable=False),
    sa.Column("requested_at", UtcDateTime, nullable=False),
    # The `runs.id` of the newest run when a worker took it up.
    sa.Column("last_run", sa.BigInteger),
    sa.Column("removed", JsonDocument(Removed), nullable=False),
    sa.Column("may_remain", JsonDocument(tuple[Remainder, ...]), nullable=False),
    sa.Column("finished_at", UtcDateTime),
    sa.Column("due_at", UtcDateTime, index=True),
    sa.Index(None, "project_id", "serial"),
)

erasure_runs = sa.Table(
    "erasure_runs",
    metadata,
    sa.Column("erasure", Serial, sa.ForeignKey(erasures.c.serial), primary_key=True),
    sa.Column("run_id", sa.Text, primary_key=True, index=True),
    sa.Column("reach", EnumText(Reach), nullable=False),
    sa.Column("done", sa.Boolean, nullable=False),
)

project_retention = sa.Table(
    "project_retention",
    metadata,
    sa.Column("project_id", sa.ForeignKey(projects.c.project_id), primary_key=True),
    sa.Column("content_retention_days", sa.Double),
    sa.Column("span_retention_days", sa.Double),
)

# An evaluation's id derives from its experiment's name, so a new one of that name would inherit scores.
deleted_experiments = sa.Table(
    "deleted_experiments",
    metadata,
    sa.Column("project_id", sa.ForeignKey(projects.c.project_id), primary_key=True),
    sa.Column("experiment_id", sa.Text, primary_key=True),
)
