"""Tables for runs, their spans and their metadata."""

import sqlalchemy as sa

from engine.traces.runs import Run
from engine.traces.step_values import StepValues
from store.columns import JsonDocument, Serial, UtcDateTime, metadata, partial_index
from store.tables.tenancy import projects

runs = sa.Table(
    "runs",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("project_id", sa.ForeignKey(projects.c.project_id), nullable=False),
    sa.Column("run_id", sa.Text, nullable=False),
    # `revision` rises whenever a new record arrives. Until `derived_revision` equals it, the facts lag.
    sa.Column("revision", sa.Integer, nullable=False, default=0),
    sa.Column("derived_revision", sa.Integer, nullable=False, default=0),
    # The revision at which `run_users` last got the run's users.
    sa.Column("users_revision", sa.Integer, nullable=False, server_default="0"),
    sa.Column("record_count", sa.Integer, nullable=False, default=0),
    sa.Column("record_bytes", sa.BigInteger, nullable=False, default=0),
    sa.Column("received_at", UtcDateTime, nullable=False),
    # `settles_at` is `rooted_settles_at` once a root is known, and later until then.
    sa.Column("settles_at", UtcDateTime, nullable=False),
    sa.Column("rooted_settles_at", UtcDateTime, nullable=False),
    sa.Column("experiment_run", sa.Boolean, nullable=False, default=False),
    sa.Column("content_erased", sa.Boolean, nullable=False, default=False),
    sa.Column("awaiting_sampling", sa.Boolean, nullable=False, default=True),
    sa.Column("awaiting_index", sa.Boolean, nullable=False, server_default=sa.true()),
    # The columns from here on repeat the parts of `facts` that queries filter or sum by.
    sa.Column("has_root", sa.Boolean, nullable=False, default=False),
    sa.Column("status", sa.Text),
    sa.Column("session_key", sa.Text),
    sa.Column("service", sa.Text),
    sa.Column("environment", sa.Text),
    sa.Column("agent_name", sa.Text),
    sa.Column("step_count", sa.Integer, nullable=False, default=0),
    sa.Column("evaluation_call", sa.Boolean, nullable=False, default=False),
    sa.Column("provider_span_only", sa.Boolean, nullable=False, default=False),
    sa.Column("duration_ms", sa.Double),
    sa.Column("cost_nanos", sa.BigInteger),
    sa.Column("is_fragment", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("step_values", JsonDocument(StepValues)),
    sa.Column("facts", JsonDocument(Run)),
    # The `day` of its row in `run_packs`, if it has one.
    sa.Column("pack_day", sa.Integer),
    sa.UniqueConstraint("project_id", "run_id"),
    sa.Index(None, "project_id", "id"),
    sa.Index(None, "project_id", "received_at"),
    sa.Index(None, "project_id", "session_key"),
    # The ledger keeps a deleted run's id, which SQLite would otherwise give to the next run.
    sqlite_autoincrement=True,
)

# Queries must use these conditions as they are, to get the partial indexes.
AWAITING_SAMPLING = runs.c.awaiting_sampling == sa.true()
LAGGING = runs.c.derived_revision < runs.c.revision
partial_index("ix_runs_awaiting_sampling", AWAITING_SAMPLING, runs.c.settles_at)
partial_index("ix_runs_lagging", LAGGING, runs.c.id)
RUN_AWAITS_INDEX = runs.c.awaiting_index == sa.true()
partial_index("ix_runs_awaiting_index", RUN_AWAITS_INDEX, runs.c.id)
HOLDS_CONTENT = runs.c.content_erased == sa.false()
partial_index("ix_runs_holding_content", HOLDS_CONTENT, runs.c.received_at)
partial_index("ix_runs_holding_content_by_project", HOLDS_CONTENT, runs.c.project_id, runs.c.received_at)
IS_FRAGMENT = runs.c.is_fragment == sa.true()
partial_index("ix_runs_fragments", IS_FRAGMENT, runs.c.project_id, runs.c.received_at)

run_metadata = sa.Table(
    "run_metadata",
    metadata,
    sa.Column("run", Serial, sa.ForeignKey(runs.c.id, ondelete="CASCADE"), primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("value", sa.Text, nullable=False),
    sa.Index(None, "name", "value", "run"),
)

# See `engine.traces.packs`. No key refers to `runs`: PostgreSQL would search every partition for each run
# that is deleted, and hold up ingestion to add a partition. `store.traces.erasure` deletes both together.
run_packs = sa.Table(
    "run_packs",
    metadata,
    sa.Column("run", Serial, primary_key=True),
    # See `store.traces.days`.
    sa.Column("day", sa.Integer, primary_key=True),
    sa.Column("record_ids", sa.Text, nullable=False),
    sa.Column("data", sa.LargeBinary, nullable=False),
    postgresql_partition_by="LIST (day)",
)

# The *loose* records, which are not yet in their run's pack.
run_records = sa.Table(
    "run_records",
    metadata,
    sa.Column("run", Serial, sa.ForeignKey(runs.c.id, ondelete="CASCADE"), primary_key=True),
    sa.Column("record_id", sa.Text, primary_key=True),
    sa.Column("revision", sa.Integer, nullable=False),
    sa.Column("position", sa.Integer, nullable=False),
    sa.Column("signal", sa.Text, nullable=False),
    sa.Column("resource", sa.LargeBinary, nullable=False),
    sa.Column("scope", sa.LargeBinary, nullable=False),
    sa.Column("payload", sa.LargeBinary, nullable=False),
)

former_sessions = sa.Table(
    "former_sessions",
    metadata,
    sa.Column("run", Serial, sa.ForeignKey(runs.c.id, ondelete="CASCADE"), primary_key=True),
    sa.Column("session_key", sa.Text, primary_key=True, index=True),
)

# Runs that were stored before `former_sessions` existed. A migration fills it, and the tick empties it.
runs_to_recheck = sa.Table(
    "runs_to_recheck",
    metadata,
    sa.Column("run", Serial, sa.ForeignKey(runs.c.id, ondelete="CASCADE"), primary_key=True),
)

expected_runs = sa.Table(
    "expected_runs",
    metadata,
    sa.Column("project_id", sa.ForeignKey(projects.c.project_id), primary_key=True),
    sa.Column("run_id", sa.Text, primary_key=True),
    sa.Column("parent_span_id", sa.Text, nullable=False),
    # The serial of the experiment that announced it.
    sa.Column("experiment", sa.BigInteger),
)
