"""Tables for jobs, the subjects that their text derives from, and what their model read and wrote."""

import sqlalchemy as sa

from engine.evaluators.versions import Definition
from engine.jobs.job import JobState, JobType
from engine.judge.entries import EvidenceEntry
from engine.policy import ContentKind
from store.columns import EnumText, JsonDocument, Serial, UtcDateTime, metadata
from store.tables.evaluations import version_columns

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("serial", Serial, primary_key=True),
    sa.Column("job_id", sa.Text, nullable=False, unique=True),
    *version_columns(),
    sa.Column("job_type", EnumText(JobType), nullable=False),
    sa.Column("task", JsonDocument(Definition), nullable=False),
    sa.Column("data", sa.Text, nullable=False),
    sa.Column("state", EnumText(JobState), nullable=False, index=True),
    sa.Column("reason", sa.Text),
    sa.Column("kinds", JsonDocument(tuple[ContentKind, ...]), nullable=False),
    sa.Column("erased", sa.Boolean, nullable=False),
    sa.Column("created_at", UtcDateTime, nullable=False),
    sa.Column("finished_at", UtcDateTime),
    sa.Index(None, "project_id", "job_type", "serial"),
)

job_sources = sa.Table(
    "job_sources",
    metadata,
    sa.Column("project_id", sa.Text, primary_key=True),
    # A run's id, or a session's key.
    sa.Column("ref", sa.Text, primary_key=True),
    sa.Column("is_session", sa.Boolean, primary_key=True),
    sa.Column("job_id", sa.ForeignKey(jobs.c.job_id), primary_key=True),
)

# This is content. It is apart from `jobs`, so that an evaluation that ends need not lock its job.
job_texts = sa.Table(
    "job_texts",
    metadata,
    sa.Column("job_id", sa.ForeignKey(jobs.c.job_id), primary_key=True),
    # It is deleted once the model has replied, or the job has ended.
    sa.Column("input", JsonDocument(tuple[EvidenceEntry, ...])),
    sa.Column("reply", sa.Text),
)
