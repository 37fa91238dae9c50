"""Tables that keep `jurat evaluators improve` fair. They hold no content, so erasure leaves them."""

import sqlalchemy as sa

from engine.evaluations.subjects import SubjectKind
from store.columns import EnumText, Serial, UtcDateTime, metadata
from store.tables.tenancy import projects

label_parts = sa.Table(
    "label_parts",
    metadata,
    sa.Column("serial", Serial, primary_key=True),
    sa.Column("project_id", sa.ForeignKey(projects.c.project_id), nullable=False),
    sa.Column("metric_name", sa.Text, nullable=False),
    sa.Column("subject_kind", EnumText(SubjectKind), nullable=False),
    sa.Column("subject_ref", sa.Text, nullable=False),
    sa.Column("run_id", sa.Text),
    sa.Column("group_digest", sa.Text, nullable=False),
    sa.Column("held_out", sa.Boolean, nullable=False),
    sa.Column("round", sa.Integer),
    sa.UniqueConstraint(
        "project_id", "metric_name", "subject_ref", "subject_kind", name="uq_label_parts_subject"
    ),
    sa.Index(None, "project_id", "metric_name", "run_id"),
)

held_out_tries = sa.Table(
    "held_out_tries",
    metadata,
    sa.Column("project_id", sa.ForeignKey(projects.c.project_id), primary_key=True),
    sa.Column("metric_name", sa.Text, primary_key=True),
    sa.Column("round", sa.Integer, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("job_id", sa.Text, nullable=False),
    sa.Column("created_at", UtcDateTime, nullable=False),
)

# A draft was written from the working part as it then was: the rows of `label_parts` up to `last_part`.
drafted_from = sa.Table(
    "drafted_from",
    metadata,
    sa.Column("job_id", sa.Text, primary_key=True),
    sa.Column("project_id", sa.ForeignKey(projects.c.project_id), nullable=False),
    sa.Column("metric_name", sa.Text, nullable=False),
    sa.Column("digest", sa.Text, nullable=False),
    sa.Column("instructions_digest", sa.Text),
    sa.Column("memory", sa.Text),
    sa.Column("last_part", sa.BigInteger, nullable=False),
    sa.Column("created_at", UtcDateTime, nullable=False),
    sa.Index(None, "project_id", "metric_name"),
)
