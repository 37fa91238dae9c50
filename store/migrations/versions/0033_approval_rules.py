"""Let an approval need several approvers, record what kind of actor decided it, and time its reminder."""

from datetime import timedelta

import sqlalchemy as sa
from alembic import op

revision = "0033"
down_revision = "0032"

_TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    for column in (
        sa.Column("decided_by_kind", sa.Text),
        sa.Column("decided_by_id", sa.Text),
        sa.Column("approvers_required", sa.Integer, nullable=False, server_default="1"),
        sa.Column("people_only", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("approvers", sa.Text, nullable=False, server_default="[]"),
        sa.Column("approver_reasons", sa.Text),
        sa.Column("remind_at", _TIME),
    ):
        op.add_column("approvals", column)
    has_reminder = sa.text("remind_at IS NOT NULL")
    op.create_index(
        "ix_approvals_reminders",
        "approvals",
        ["remind_at"],
        sqlite_where=has_reminder,
        postgresql_where=has_reminder,
    )
    op.execute(
        "UPDATE approvals SET decided_by_kind = 'key', decided_by_id = decided_by_key_id "
        "WHERE decided_by_key_id IS NOT NULL"
    )
    _time_reminders()


def _time_reminders() -> None:
    times = (sa.column(name, _TIME) for name in ("created_at", "expires_at", "remind_at"))
    approvals, conn = sa.table("approvals", sa.column("serial"), sa.column("state"), *times), op.get_bind()
    for row in conn.execute(approvals.select().where(approvals.c.state == "pending")).all():
        notice = min((row.expires_at - row.created_at) / 4, timedelta(days=1))
        if notice >= timedelta(minutes=1):
            own = approvals.update().where(approvals.c.serial == row.serial)
            conn.execute(own.values(remind_at=row.expires_at - notice))
