"""Add projects' budgets, and work out from the charges what each project has used on each day."""

import sqlalchemy as sa
from alembic import op

revision = "0034"
down_revision = "0033"

_COUNTERS = ("consumed", "spent_nanos", "reserved_nanos")
_FILL = f"INSERT INTO project_budget_days (project_id, day, {', '.join(_COUNTERS)})"
_ALONE = "SELECT organisation_id FROM projects GROUP BY organisation_id HAVING count(*) = 1"


def upgrade() -> None:
    op.create_table(
        "project_budgets",
        _project_id("project_budgets"),
        sa.Column("daily_paid_evaluation_cap", sa.BigInteger, nullable=False),
        sa.Column("daily_cost_cap_nanos", sa.BigInteger),
    )
    op.create_table(
        "project_budget_days",
        _project_id("project_budget_days"),
        sa.Column("day", sa.Date, primary_key=True),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in _COUNTERS),
    )
    op.add_column("charges", sa.Column("project_id", sa.Text))
    op.execute(
        "UPDATE charges SET project_id = "
        "(SELECT project_id FROM evaluations WHERE evaluations.evaluation_id = charges.evaluation_id)"
    )
    # An organisation's only project has used exactly what the organisation has.
    op.execute(
        f"{_FILL} SELECT project_id, day, {', '.join(_COUNTERS)} "
        f"FROM budget_days JOIN projects USING (organisation_id) WHERE organisation_id IN ({_ALONE})"
    )
    # A charge does not say on which days its cost was settled, so that goes to the day of the charge.
    shared = f"FROM charges WHERE project_id IS NOT NULL AND organisation_id NOT IN ({_ALONE})"
    op.execute(
        f"{_FILL} SELECT project_id, day, sum(units), sum(spent), sum(reserved) FROM ("
        f"SELECT project_id, day, units, settled_nanos AS spent, 0 AS reserved {shared} UNION ALL "
        f"SELECT project_id, reserved_day, 0, 0, reserved_nanos {shared} AND reserved_day IS NOT NULL"
        ") AS amounts GROUP BY project_id, day"
    )


def _project_id(table: str) -> sa.Column[str]:
    project = sa.ForeignKey("projects.project_id", name=op.f(f"fk_{table}_project_id"))
    return sa.Column("project_id", sa.Text, project, primary_key=True)
