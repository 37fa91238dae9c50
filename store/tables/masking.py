"""The table of the keys that placeholders are made with. A project gets one when it first masks."""

import sqlalchemy as sa

from store.columns import metadata
from store.tables.tenancy import projects

masking_keys = sa.Table(
    "masking_keys",
    metadata,
    sa.Column("project_id", sa.ForeignKey(projects.c.project_id), primary_key=True),
    sa.Column("secret", sa.Text, nullable=False),
)
