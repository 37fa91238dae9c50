"""Tables for organisations, projects, API keys, console sign-ins, content policies and budgets."""

import sqlalchemy as sa

from engine.access import Actor, Scope
from engine.people import Person
from engine.policy import Grid
from store.columns import JsonDocument, UtcDateTime, metadata

organisations = sa.Table(
    "organisations",
    metadata,
    sa.Column("organisation_id", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("created_at", UtcDateTime, nullable=False),
)

projects = sa.Table(
    "projects",
    metadata,
    sa.Column("project_id", sa.Text, primary_key=True),
    sa.Column("organisation_id", sa.ForeignKey(organisations.c.organisation_id), nullable=False),
    # Unique across organisations, because the config file grants tool servers by project name.
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("is_first", sa.Boolean, nullable=False),
    sa.Column("created_at", UtcDateTime, nullable=False),
)

api_keys = sa.Table(
    "api_keys",
    metadata,
    sa.Column("key_id", sa.Text, primary_key=True),
    sa.Column("project_id", sa.ForeignKey(projects.c.project_id), nullable=False, index=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("secret_digest", sa.Text, nullable=False, unique=True),
    sa.Column("scopes", JsonDocument(tuple[Scope, ...]), nullable=False),
    sa.Column("created_at", UtcDateTime, nullable=False),
    sa.Column("revoked_at", UtcDateTime),
    sa.Column("expires_at", UtcDateTime),
    sa.Column("last_used_at", UtcDateTime),
    sa.Column("created_by", JsonDocument(Actor)),
    sa.Column("person", JsonDocument(Actor)),
)

content_policies = sa.Table(
    "content_policies",
    metadata,
    sa.Column("project_id", sa.ForeignKey(projects.c.project_id), primary_key=True),
    sa.Column("grid", JsonDocument(Grid), nullable=False),
    sa.Column("updated_at", UtcDateTime, nullable=False),
)


sign_ins = sa.Table(
    "sign_ins",
    metadata,
    sa.Column("token_digest", sa.Text, primary_key=True),
    sa.Column("key_id", sa.ForeignKey(api_keys.c.key_id)),
    sa.Column("expires_at", UtcDateTime, nullable=False, index=True),
    sa.Column("person", JsonDocument(Person)),
)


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

project_budgets = sa.Table(
    "project_budgets",
    metadata,
    sa.Column("project_id", sa.ForeignKey(projects.c.project_id), primary_key=True),
    sa.Column("daily_paid_evaluation_cap", sa.BigInteger, nullable=False),
    sa.Column("daily_cost_cap_nanos", sa.BigInteger),
)

# Kept for every project, so that a cap which is first set at noon counts the morning.
project_budget_days = sa.Table(
    "project_budget_days",
    metadata,
    sa.Column("project_id", sa.ForeignKey(projects.c.project_id), primary_key=True),
    sa.Column("day", sa.Date, primary_key=True),
    *(
        sa.Column(name, sa.BigInteger, nullable=False)
        for name in ("consumed", "spent_nanos", "reserved_nanos")
    ),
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
    # Null if an earlier release made the charge, and no project's days count it.
    sa.Column("project_id", sa.Text),
)
