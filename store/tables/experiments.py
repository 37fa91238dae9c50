"""Tables for experiments, their answers and baselines."""

import sqlalchemy as sa
from pydantic import JsonValue

from engine.evaluations.outcomes import Unmeasured
from engine.experiments.answers import AnswerStage, Crash
from engine.experiments.experiment import ExperimentState, PinnedEvaluator
from engine.experiments.gate import Gate
from engine.experiments.turns import ItemTurn
from engine.statistics.claims import ClaimResult
from store.columns import EnumText, JsonDocument, Serial, UtcDateTime, metadata, partial_index
from store.tables.datasets import dataset_versions
from store.tables.tenancy import projects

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
    sa.Column("shuffle_seed", sa.Text),
    sa.Column("stopped_early", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("simulator", JsonDocument(PinnedEvaluator)),
    # Spans have come with its target key. A command may send with a key of its own instead.
    sa.Column("target_key_used", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("outputs_expire", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("gate_verdict", EnumText(ClaimResult)),
    sa.Column("gate_verdict_revision", sa.Text),
    sa.UniqueConstraint("project_id", "experiment_id"),
    sa.Index(None, "project_id", "serial"),
)

OUTPUTS_EXPIRE = experiments.c.outputs_expire == sa.true()
partial_index("ix_experiments_outputs_expire", OUTPUTS_EXPIRE, experiments.c.finished_at)

experiment_settings = sa.Table(
    "experiment_settings",
    metadata,
    sa.Column("project_id", sa.ForeignKey(projects.c.project_id), primary_key=True),
    sa.Column("keep_outputs", sa.Boolean, nullable=False),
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
    sa.Column("turns", JsonDocument(tuple[ItemTurn, ...])),
    sa.Column("turn_run_ids", JsonDocument(tuple[str | None, ...])),
    sa.Column("unmeasured", JsonDocument(Unmeasured)),
    sa.Column("trace_incomplete", sa.Boolean, nullable=False, server_default=sa.false()),
    # The sum of its runs' revisions when it was scored. A greater sum means that spans came after.
    sa.Column("scored_revision", sa.BigInteger),
    sa.UniqueConstraint("experiment", "item_id", "repetition"),
    sa.Index(None, "experiment", "stage", "ready_at"),
    sa.Index(None, "experiment", "serial"),
)

# Leads from a run to the conversation that it was a turn of, even before that is answered.
turn_runs = sa.Table(
    "turn_runs",
    metadata,
    sa.Column("project_id", sa.ForeignKey(projects.c.project_id), primary_key=True),
    sa.Column("run_id", sa.Text, primary_key=True),
    sa.Column("answer_ref", sa.Text, primary_key=True),
)

# The messages of simulated users, until their conversation is answered. Each is an evaluation's subject.
simulated_turns = sa.Table(
    "simulated_turns",
    metadata,
    sa.Column("project_id", sa.ForeignKey(projects.c.project_id), primary_key=True),
    sa.Column("subject_ref", sa.Text, primary_key=True),
    sa.Column("experiment", Serial, sa.ForeignKey(experiments.c.serial), nullable=False, index=True),
    sa.Column("answer_ref", sa.Text, nullable=False, index=True),
    sa.Column("session_id", sa.Text, nullable=False),
    sa.Column("turns", JsonDocument(tuple[ItemTurn, ...])),
    sa.Column("message", sa.Text),
    sa.Column("asked_at", UtcDateTime, nullable=False, index=True),
)
