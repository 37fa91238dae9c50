"""Add a project's choice to keep its experiments' outputs, and remember each experiment's gate verdict."""

import sqlalchemy as sa
from alembic import op

revision = "0036"
down_revision = "0035"


def upgrade() -> None:
    project = sa.ForeignKey("projects.project_id", name=op.f("fk_experiment_settings_project_id"))
    op.create_table(
        "experiment_settings",
        sa.Column("project_id", sa.Text, project, primary_key=True),
        sa.Column("keep_outputs", sa.Boolean, nullable=False),
    )
    op.add_column(
        "experiments", sa.Column("outputs_expire", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.add_column("experiments", sa.Column("gate_verdict", sa.Text))
    op.add_column("experiments", sa.Column("gate_verdict_revision", sa.Text))
    expiring = sa.column("outputs_expire") == sa.true()
    op.create_index(
        "ix_experiments_outputs_expire",
        "experiments",
        ["finished_at"],
        sqlite_where=expiring,
        postgresql_where=expiring,
    )
