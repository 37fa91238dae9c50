"""Add users' erasures, each project's retention, and the link from a dataset's item to its run."""

import sqlalchemy as sa
from alembic import op

revision = "0032"
down_revision = "0031"

_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    _link_items()
    op.add_column("runs", sa.Column("users_revision", sa.Integer, nullable=False, server_default="0"))
    holds_content = sa.column("content_erased") == sa.false()
    op.create_index(
        "ix_runs_holding_content_by_project",
        "runs",
        ["project_id", "received_at"],
        sqlite_where=holds_content,
        postgresql_where=holds_content,
    )
    names = ("project_id", "run_id", "user_key", "session_key")
    op.create_table("run_users", *(sa.Column(name, sa.Text, primary_key=True) for name in names))
    for name in ("user_key", "session_key"):
        op.create_index(f"ix_run_users_project_id_{name}_run_id", "run_users", ["project_id", name, "run_id"])
    op.create_table(
        "erasures",
        sa.Column("serial", _SERIAL, primary_key=True),
        sa.Column("erasure_id", sa.Text, nullable=False, unique=True),
        _project(nullable=False),
        sa.Column("user_keys", sa.Text, nullable=False),
        sa.Column("requested_by", sa.Text, nullable=False),
        sa.Column("requested_at", _TIME, nullable=False),
        sa.Column("last_run", sa.BigInteger),
        sa.Column("removed", sa.Text, nullable=False),
        sa.Column("may_remain", sa.Text, nullable=False),
        sa.Column("finished_at", _TIME),
        sa.Column("due_at", _TIME, index=True),
    )
    op.create_index("ix_erasures_project_id_serial", "erasures", ["project_id", "serial"])
    op.create_table(
        "erasure_runs",
        sa.Column("erasure", _SERIAL, sa.ForeignKey("erasures.serial"), primary_key=True),
        sa.Column("run_id", sa.Text, primary_key=True, index=True),
        sa.Column("reach", sa.Text, nullable=False),
        sa.Column("done", sa.Boolean, nullable=False),
    )
    op.create_table(
        "project_retention",
        _project(primary_key=True),
        sa.Column("content_retention_days", sa.Double),
        sa.Column("span_retention_days", sa.Double),
    )
    op.create_table(
        "deleted_experiments",
        _project(primary_key=True),
        sa.Column("experiment_id", sa.Text, primary_key=True),
    )


def _project(primary_key: bool = False, nullable: bool = False) -> sa.Column[str]:
    key = sa.ForeignKey("projects.project_id")
    return sa.Column("project_id", sa.Text, key, primary_key=primary_key, nullable=nullable)


def _link_items() -> None:
    op.add_column("dataset_items", sa.Column("source_run_id", sa.Text))
    op.add_column("dataset_items", sa.Column("erased", sa.Boolean, nullable=False, server_default=sa.false()))
    # The first release named no source, and gave an item the id of its run.
    if op.get_bind().dialect.name == "sqlite":
        named, is_run_id = "json_extract(item, '$.source_run_id')", "item_id NOT GLOB '*[^0-9a-f]*'"
    else:
        named, is_run_id = "CAST(item AS json) ->> 'source_run_id'", "item_id !~ '[^0-9a-f]'"
    op.execute(
        f"UPDATE dataset_items SET source_run_id = item_id WHERE length(item_id) = 32 AND {is_run_id} "
        "AND dataset IN (SELECT key FROM dataset_versions WHERE NOT scratch)"
    )
    op.execute(
        f"UPDATE dataset_items SET source_run_id = coalesce({named}, source_run_id) "
        "WHERE item LIKE '%source_run_id%'"
    )
    op.create_index("ix_dataset_items_source_run_id", "dataset_items", ["source_run_id"])
    erased = sa.column("erased") == sa.true()
    op.create_index(
        "ix_dataset_items_erased", "dataset_items", ["dataset"], sqlite_where=erased, postgresql_where=erased
    )
