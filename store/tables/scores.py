"""The table of scores that are posted from outside."""

import sqlalchemy as sa

from engine.evaluations.subjects import SubjectKind
from engine.scores.outside import ValueType
from store.columns import EnumText, Serial, UtcDateTime, metadata, partial_index
from store.tables.tenancy import projects

# No key refers to `runs`, since a score may arrive before its trace.
outside_scores = sa.Table(
    "outside_scores",
    metadata,
    sa.Column("serial", Serial, primary_key=True),
    sa.Column("project_id", sa.ForeignKey(projects.c.project_id), nullable=False),
    sa.Column("score_id", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("subject_kind", EnumText(SubjectKind), nullable=False),
    sa.Column("subject_ref", sa.Text, nullable=False),
    sa.Column("run_id", sa.Text),
    sa.Column("value_type", EnumText(ValueType), nullable=False),
    # A boolean is 1 or 0 here.
    sa.Column("number", sa.Double),
    sa.Column("word", sa.Text),
    sa.Column("comment", sa.Text),
    sa.Column("comment_erased", sa.Boolean, nullable=False),
    sa.Column("key_id", sa.Text, nullable=False),
    sa.Column("received_at", UtcDateTime, nullable=False),
    # `received_at`, in minutes since 1970.
    sa.Column("minute", sa.Integer, nullable=False),
    sa.Column("awaiting_sampling", sa.Boolean, nullable=False),
    sa.UniqueConstraint("project_id", "score_id"),
    sa.Index(None, "project_id", "serial"),
    sa.Index(None, "project_id", "minute"),
    sa.Index(None, "project_id", "run_id", "name"),
    sa.Index(None, "project_id", "subject_ref", "name"),
)
# Queries must use these conditions as they are, to get the partial indexes.
AWAITING_SAMPLING = outside_scores.c.awaiting_sampling == sa.true()
HAS_COMMENT = outside_scores.c.comment.is_not(None)
partial_index("ix_outside_scores_awaiting_sampling", AWAITING_SAMPLING, outside_scores.c.serial)
partial_index("ix_outside_scores_commented", HAS_COMMENT, outside_scores.c.received_at)
