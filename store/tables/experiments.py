"""Tables for datasets, experiments, their answers and baselines."""

import sqlalchemy as sa
from pydantic import JsonValue

from engine.datasets.items import Item
from engine.experiments.answers import AnswerStage, Crash
from engine.experiments.experiment import ExperimentState, PinnedEvaluator
from engine.experiments.gate import Gate
from store.columns import EnumText, JsonDocument, Serial, UtcDateTime, metadata
from store.tables.tenancy import projects

dataset_versions = sa.Table(
    "dataset_versions",
    metadata,
    sa.Column("key", Serial, primary_key=True),
    sa.Column("project_id", sa.ForeignKey(projects.c.project_id), nullable=False),
    sa.Column("dataset_id", sa.Text, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("digest", sa.Text, nullable=False),
    sa.Column("item_count", sa.Integer, nullable=False),
    sa.Column("created_at", UtcDateTime, nullable=False),
    sa.Column("metadata_digest", sa.Text),
    sa.UniqueConstraint("project_id", "dataset_id", "version"),
)

dataset_items = sa.Table(
    "dataset_items",
    metadata,
    sa.Column("dataset", Serial, sa.ForeignKey(dataset_versions.c.key), primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("item_id", sa.Text, nullable=False),
    sa.Column("item", JsonDocument(Item), nullable=False),
    sa.UniqueConstraint("dataset", "item_id"),
)

experiments = sa.Table(
    "experiments",
    metadata,
    sa.Column("serial", Serial, primary_key=True),
    sa.Column("project_id", sa.ForeignKey(projects.c.project_id), nullable=False),
    sa.Column("experiment_id", sa.Text, nullable=False),
    sa.Column("dataset", Serial, sa.ForeignKey(dataset_versions.c.key), nullable=False),
    sa.Column("evaluators", JsonDocument(tuple[PinnedEvaluator, ...]), nullable=False),
    sa.Column("repetitions", sa.Integer, nullable=False),
    sa.Column("keep_outputs", sa.Boolean, nullable=False),
    sa.Column("trace_wait_seconds", sa.Double, nullable=False),
    sa.Column("gate", JsonDocument(Gate)),
    sa.Column("baseline_name", sa.Text),
    sa.Column("baseline_is_file", sa.Boolean, nullable=False),
    sa.Column("state", EnumText(ExperimentState), nullable=False),
    sa.Column("closed", sa.Boolean, nullable=False),
    sa.Column("untraced", sa.Integer, nullable=False),
    sa.Column("target_key_id", sa.Text),
    sa.Column("created_at", UtcDateTime, nullable=False),
    sa.Column("finished_at", UtcDateTime),
    sa.Column("due_at", UtcDateTime, index=True),
    sa.Column("batch", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.UniqueConstraint("project_id", "experiment_id"),
    sa.Index(None, "project_id", "serial"),
)

baseline_files = sa.Table(
    "baseline_files",
    metadata,
    sa.Column("experiment", Serial, sa.ForeignKey(experiments.c.serial), primary_key=True),
    sa.Column("scorecard", sa.LargeBinary, nullable=False),
)

baselines = sa.Table(
    "baselines",
    metadata,
    sa.Column("project_id", sa.ForeignKey(projects.c.project_id), primary_key=True),
    sa.Column("dataset_id", sa.Text, primary_key=True),
    sa.Column("experiment_id", sa.Text, nullable=False),
    sa.Column("promoted_at", UtcDateTime, nullable=False),
    sa.Column("promoted_by", sa.Text, nullable=False),
    sa.Column("forced", sa.Boolean, nullable=False, server_default=sa.false()),
)

answers = sa.Table(
    "answers",
    metadata,
    sa.Column("serial", Serial, primary_key=True),
    sa.Column("experiment", Serial, sa.ForeignKey(experiments.c.serial), nullable=False),
    sa.Column("item_id", sa.Text, nullable=False),
    sa.Column("repetition", sa.Integer, nullable=False),
    sa.Column("subject_ref", sa.Text, nullable=False),
    sa.Column("stage", EnumText(AnswerStage), nullable=False),
    sa.Column("crash", EnumText(Crash)),
    sa.Column("run_id", sa.Text, index=True),
    sa.Column("answered_at", UtcDateTime, nullable=False),
    sa.Column("ready_at", UtcDateTime, nullable=False),
    sa.Column("output", JsonDocument(JsonValue)),
    # The run that had not arrived when the answer was scored. Erasing it must still reach the answer.
    sa.Column("late_run_id", sa.Text, index=True),
    sa.Column("narrowed", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.UniqueConstraint("experiment", "item_id", "repetition"),
    sa.Index(None, "experiment", "stage", "ready_at"),
    sa.Index(None, "experiment", "serial"),
)
