import sqlalchemy as sa

from store.columns import metadata
from store.tables.tenancy import organisations

budgets = sa.Table(
    "budgets",
    metadata,
    sa.Column("organisation_id", sa.ForeignKey(organisations.c.organisation_id), primary_key=True),
    sa.Column("daily_paid_evaluation_cap", sa.BigInteger, nullable=False),
    sa.Column("daily_cost_cap_nanos", sa.BigInteger),
)

budget_days = sa.Table(
    "budget_days",
    metadata,
    sa.Column("organisation_id", sa.ForeignKey(organisations.c.organisation_id), primary_key=True),
    sa.Column("day", sa.Date, primary_key=True),
    sa.Column("consumed", sa.BigInteger, nullable=False, default=0),
    sa.Column("spent_nanos", sa.BigInteger, nullable=False, default=0),
    sa.Column("reserved_nanos", sa.BigInteger, nullable=False, default=0),
)

charges = sa.Table(
    "charges",
    metadata,
    sa.Column("workflow_id", sa.Text, primary_key=True),
    sa.Column("evaluation_id", sa.Text, nullable=False, index=True),
    sa.Column("organisation_id", sa.Text, nullable=False),
    sa.Column("day", sa.Date, nullable=False),
    # 0 for an execution that an earlier one's charge covers.
    sa.Column("units", sa.Integer, nullable=False),
    # Null while nothing is reserved. After an approval wait it may be a later day than the charge's.
    sa.Column("reserved_day", sa.Date),
    sa.Column("reserved_nanos", sa.BigInteger, nullable=False),
    sa.Column("settled_nanos", sa.BigInteger, nullable=False, default=0),
)
