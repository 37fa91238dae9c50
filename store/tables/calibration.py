"""Tables for reviewers' labels, the review queue and judges' example memories."""

import sqlalchemy as sa

from engine.calibration.labels import Chosen
from engine.evaluations.subjects import SubjectKind
from engine.judge.entries import EvidenceEntry
from store.columns import EnumText, JsonDocument, Serial, UtcDateTime, metadata, partial_index
from store.tables.evaluations import evaluators, version_columns
from store.tables.tenancy import projects

labels = sa.Table(
    "labels",
    metadata,
    sa.Column("serial", Serial, primary_key=True),
    sa.Column("label_id", sa.Text, nullable=False, unique=True),
    sa.Column("project_id", sa.ForeignKey(projects.c.project_id), nullable=False),
    sa.Column("metric_name", sa.Text, nullable=False),
    sa.Column("subject_kind", EnumText(SubjectKind), nullable=False),
    sa.Column("subject_ref", sa.Text, nullable=False),
    sa.Column("run_id", sa.Text),
    sa.Column("passed", sa.Boolean, nullable=False),
    sa.Column("note", sa.Text),
    # Set for a metric with categories. `passed` then means nothing.
    sa.Column("choices", JsonDocument(tuple[str, ...])),
    sa.Column("note_erased", sa.Boolean, nullable=False),
    sa.Column("reviewer", sa.Text, nullable=False),
    sa.Column("key_id", sa.Text, nullable=False),
    sa.Column("chosen", EnumText(Chosen), nullable=False),
    sa.Column("created_at", UtcDateTime, nullable=False),
    sa.Index(None, "project_id", "metric_name", "serial"),
    sa.Index(None, "project_id", "subject_ref", "metric_name"),
    sa.Index(None, "project_id", "run_id"),
)

review_draws = sa.Table(
    "review_draws",
    metadata,
    sa.Column("serial", Serial, primary_key=True),
    sa.Column("draw_id", sa.Text, nullable=False, unique=True),
    *version_columns(),
    sa.Column("subject_kind", EnumText(SubjectKind), nullable=False),
    sa.Column("subject_ref", sa.Text, nullable=False),
    sa.Column("drawn_at", UtcDateTime, nullable=False),
    sa.Column("label_id", sa.ForeignKey(labels.c.label_id, ondelete="SET NULL"), index=True),
    sa.Column("skipped", sa.Boolean, nullable=False),
    sa.Column("held_by", sa.Text),
    sa.Column("held_until", UtcDateTime),
    sa.Column("note", sa.Text),
    sa.UniqueConstraint(
        "project_id", "evaluator_id", "version", "subject_ref", "subject_kind", name="uq_review_draws_subject"
    ),
)
DRAW_HAS_NOTE = review_draws.c.note.is_not(None)
partial_index("ix_review_draws_notes", DRAW_HAS_NOTE, *review_draws.c["project_id", "subject_ref"])

memory_examples = sa.Table(
    "memory_examples",
    metadata,
    sa.Column("example_id", sa.Text, primary_key=True),
    sa.Column("project_id", sa.Text, nullable=False),
    sa.Column("evaluator_id", sa.Text, nullable=False),
    sa.Column("subject_kind", EnumText(SubjectKind), nullable=False),
    sa.Column("subject_ref", sa.Text, nullable=False),
    sa.Column("run_id", sa.Text),
    sa.Column("label_id", sa.Text, nullable=False),
    sa.Column("passed", sa.Boolean, nullable=False),
    sa.Column("note", sa.Text),
    sa.Column("pieces", JsonDocument(tuple[EvidenceEntry, ...])),
    sa.Column("created_at", UtcDateTime, nullable=False),
    sa.ForeignKeyConstraint(["project_id", "evaluator_id"], list(evaluators.primary_key.columns)),
    sa.Index(None, "project_id", "run_id"),
)

memory_snapshots = sa.Table(
    "memory_snapshots",
    metadata,
    sa.Column("serial", Serial, primary_key=True),
    sa.Column("project_id", sa.Text, nullable=False),
    sa.Column("evaluator_id", sa.Text, nullable=False),
    sa.Column("digest", sa.Text, nullable=False),
    sa.Column("example_ids", JsonDocument(tuple[str, ...]), nullable=False),
    # A version can pin a draft's snapshot, but it is never the evaluator's current one.
    sa.Column("is_draft", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("created_at", UtcDateTime, nullable=False),
    sa.ForeignKeyConstraint(["project_id", "evaluator_id"], list(evaluators.primary_key.columns)),
    sa.Index(None, "project_id", "evaluator_id", "digest"),
)
