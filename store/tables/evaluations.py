"""Tables for evaluators, their versions, evaluations, approvals and trials of drafts."""

import sqlalchemy as sa
from pydantic import JsonValue

from engine.access import Actor, ActorKind
from engine.approvals import ApprovalState, Approver
from engine.evaluations.identity import Origin
from engine.evaluations.outcomes import Outcome, State
from engine.evaluations.provenance import Provenance
from engine.evaluations.subjects import SubjectKind
from engine.evaluators.drafts import Pairing
from engine.evaluators.kinds import EvaluatorKind
from engine.evaluators.versions import Definition
from engine.policy import ContentKind
from store.columns import EnumText, JsonDocument, Serial, UtcDateTime, metadata, partial_index
from store.tables.tenancy import projects

evaluators = sa.Table(
    "evaluators",
    metadata,
    sa.Column("project_id", sa.ForeignKey(projects.c.project_id), primary_key=True),
    sa.Column("evaluator_id", sa.Text, primary_key=True),
    sa.Column("display_name", sa.Text, nullable=False),
    sa.Column("metric_name", sa.Text, nullable=False),
    sa.Column("kind", EnumText(EvaluatorKind), nullable=False),
    sa.Column("created_at", UtcDateTime, nullable=False),
)

evaluator_versions = sa.Table(
    "evaluator_versions",
    metadata,
    sa.Column("project_id", sa.ForeignKey(projects.c.project_id), primary_key=True),
    sa.Column("evaluator_id", sa.Text, primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True),
    sa.Column("metric_name", sa.Text, nullable=False),
    sa.Column("digest", sa.Text, nullable=False),
    sa.Column("definition", JsonDocument(Definition), nullable=False),
    sa.Column("created_at", UtcDateTime, nullable=False),
    sa.Column("created_by", JsonDocument(Actor)),
)


def version_columns() -> list[sa.schema.SchemaItem]:
    """Returns the columns and the foreign key by which a row refers to an evaluator version."""
    return [
        sa.Column("project_id", sa.Text, nullable=False),
        sa.Column("evaluator_id", sa.Text, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id", "evaluator_id", "version"], list(evaluator_versions.primary_key.columns)
        ),
    ]


evaluations = sa.Table(
    "evaluations",
    metadata,
    sa.Column("serial", Serial, primary_key=True),
    # A digest of the identity, so this key refuses a duplicate long after Temporal has forgotten its id.
    sa.Column("evaluation_id", sa.Text, nullable=False, unique=True),
    *version_columns(),
    sa.Column("subject_kind", EnumText(SubjectKind), nullable=False),
    sa.Column("subject_ref", sa.Text, nullable=False),
    sa.Column("generation", sa.Integer, nullable=False),
    sa.Column("run_id", sa.Text),
    sa.Column("origin", EnumText(Origin), nullable=False),
    sa.Column("job_id", sa.Text),
    sa.Column("narrowed", sa.Boolean, nullable=False),
    sa.Column("batched", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("superseded", sa.Boolean, nullable=False, default=False),
    sa.Column("executions", sa.Integer, nullable=False, default=1),
    sa.Column("workflow_id", sa.Text, nullable=False),
    sa.Column("state", EnumText(State), nullable=False),
    sa.Column("outcome", JsonDocument(Outcome)),
    sa.Column("provenance", JsonDocument(Provenance)),
    sa.Column("subject_revision", sa.BigInteger),
    sa.Column("cancel_requested", sa.Boolean, nullable=False, default=False),
    sa.Column("wake_wanted", sa.Boolean, nullable=False, default=False),
    sa.Column("created_at", UtcDateTime, nullable=False),
    sa.Column("started_at", UtcDateTime, nullable=False),
    sa.Column("finished_at", UtcDateTime),
    sa.Column("check_at", UtcDateTime),
    sa.Column("due_at", UtcDateTime),
    sa.Column("awaiting_index", sa.Boolean, nullable=False, server_default=sa.true()),
    # These repeat the parts of `outcome` and `provenance` that queries filter or sum by.
    sa.Column("error_type", sa.Text),
    sa.Column("score", sa.Double),
    sa.Column("label", sa.Text),
    sa.Column("cost_nanos", sa.BigInteger),
    sa.Column("evidence_cut", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Index(None, "project_id", "serial"),
    sa.Index(None, "project_id", "state", "serial"),
    sa.Index(None, "project_id", "evaluator_id", "version", "serial"),
    # With fewer columns than the index above, SQLite would walk a version's evaluations to find a subject's.
    sa.Index(None, "project_id", "subject_ref", "evaluator_id", "version"),
    sa.Index(None, "project_id", "label"),
    sa.Index(None, "project_id", "created_at"),
    sa.Index(None, "project_id", "run_id"),
)

IS_UNFINISHED = evaluations.c.check_at.is_not(None)
"""Exactly the unfinished rows have a `check_at`. Spelt this way, the condition uses their small index."""
partial_index("ix_evaluations_unfinished", IS_UNFINISHED, evaluations.c.check_at)
RESULT_AWAITS_INDEX = (evaluations.c.awaiting_index == sa.true()) & evaluations.c.label.is_not(None)
partial_index("ix_evaluations_awaiting_index", RESULT_AWAITS_INDEX, evaluations.c.serial)

# Repeats each criterion's score, and each choice with a score of 1, from a result's `outcome`.
result_parts = sa.Table(
    "result_parts",
    metadata,
    sa.Column(
        "evaluation", Serial, sa.ForeignKey(evaluations.c.serial, ondelete="CASCADE"), primary_key=True
    ),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("score", sa.Double, nullable=False),
    sqlite_with_rowid=False,
)

approvals = sa.Table(
    "approvals",
    metadata,
    sa.Column("serial", Serial, primary_key=True),
    sa.Column("approval_id", sa.Text, nullable=False, unique=True),
    sa.Column("project_id", sa.Text, nullable=False),
    sa.Column("evaluation_id", sa.ForeignKey(evaluations.c.evaluation_id), nullable=False, index=True),
    sa.Column("workflow_id", sa.Text, nullable=False),
    sa.Column("turn", sa.Integer, nullable=False),
    sa.Column("place", sa.Integer, nullable=False),
    sa.Column("tool_name", sa.Text, nullable=False),
    sa.Column("arguments", JsonDocument(JsonValue)),
    sa.Column("arguments_digest", sa.Text, nullable=False),
    sa.Column("kinds", JsonDocument(tuple[ContentKind, ...]), nullable=False),
    sa.Column("state", EnumText(ApprovalState), nullable=False),
    sa.Column("created_at", UtcDateTime, nullable=False),
    sa.Column("expires_at", UtcDateTime, nullable=False),
    sa.Column("decided_at", UtcDateTime),
    sa.Column("decided_by", sa.Text),
    sa.Column("decided_by_key_id", sa.Text),
    sa.Column("reason", sa.Text),
    sa.Column("decided_by_kind", EnumText(ActorKind)),
    sa.Column("decided_by_id", sa.Text),
    sa.Column("approvers_required", sa.Integer, nullable=False, server_default="1"),
    sa.Column("people_only", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("approvers", JsonDocument(tuple[Approver, ...]), nullable=False, server_default="[]"),
    sa.Column("approver_reasons", JsonDocument(dict[str, str])),
    # Set until its time comes, even if the approval is decided before.
    sa.Column("remind_at", UtcDateTime),
    sa.Column("judge_said", sa.Text),
    sa.Column("call_outcome", sa.Text),
    sa.Index(None, "project_id", "serial"),
    sa.Index(None, "project_id", "state", "serial"),
)

HAS_REMINDER = approvals.c.remind_at.is_not(None)
partial_index("ix_approvals_reminders", HAS_REMINDER, approvals.c.remind_at)


trials = sa.Table(
    "trials",
    metadata,
    sa.Column("trial_id", sa.Text, primary_key=True),
    sa.Column("project_id", sa.ForeignKey(projects.c.project_id), nullable=False),
    sa.Column("draft_digest", sa.Text, nullable=False),
    sa.Column("against", sa.Text),
    sa.Column("pairings", JsonDocument(tuple[Pairing, ...]), nullable=False),
    sa.Column("created_at", UtcDateTime, nullable=False),
)
