"""Add outside scores, delays, labels with choices, and a row for each criterion of a result."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"

_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_EVERY_EARLIER_SCOPE = {"ingest", "read", "content:read", "evaluate", "configure", "approve", "admin"}
_PAGE = 2000


def upgrade() -> None:
    op.add_column("evaluations", sa.Column("due_at", sa.DateTime(timezone=True)))
    op.add_column("labels", sa.Column("choices", sa.Text))
    _create_outside_scores()
    parts = op.create_table(
        "result_parts",
        sa.Column("evaluation", _SERIAL, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("score", sa.Double, nullable=False),
        sa.ForeignKeyConstraint(
            ["evaluation"], ["evaluations.serial"], name="fk_result_parts_evaluation", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("evaluation", "name", name="pk_result_parts"),
        sqlite_with_rowid=False,
    )
    _copy_criteria(parts)
    _grant_feedback()


def _create_outside_scores() -> None:
    op.create_table(
        "outside_scores",
        sa.Column("serial", _SERIAL, nullable=False),
        sa.Column("project_id", sa.Text, nullable=False),
        sa.Column("score_id", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("subject_kind", sa.Text, nullable=False),
        sa.Column("subject_ref", sa.Text, nullable=False),
        sa.Column("run_id", sa.Text),
        sa.Column("value_type", sa.Text, nullable=False),
        sa.Column("number", sa.Double),
        sa.Column("word", sa.Text),
        sa.Column("comment", sa.Text),
        sa.Column("comment_erased", sa.Boolean, nullable=False),
        sa.Column("key_id", sa.Text, nullable=False),
        sa.Column("received_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("minute", sa.Integer, nullable=False),
        sa.Column("awaiting_sampling", sa.Boolean, nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.project_id"], name="fk_outside_scores_project_id"),
        sa.PrimaryKeyConstraint("serial", name="pk_outside_scores"),
        sa.UniqueConstraint("project_id", "score_id", name="uq_outside_scores_project_id_score_id"),
    )
    for columns in (["serial"], ["minute"], ["run_id", "name"], ["subject_ref", "name"]):
        name = "_".join(["ix_outside_scores_project_id", *columns])
        op.create_index(name, "outside_scores", ["project_id", *columns])
    for name, column, where in (
        ("awaiting_sampling", "serial", sa.column("awaiting_sampling") == sa.true()),
        ("commented", "received_at", sa.column("comment").is_not(None)),
    ):
        op.create_index(
            f"ix_outside_scores_{name}",
            "outside_scores",
            [column],
            sqlite_where=where,
            postgresql_where=where,
        )


def _copy_criteria(parts: sa.Table) -> None:
    judged = sa.text(
        "SELECT serial, outcome FROM evaluations WHERE serial > :after AND state = 'scored' "
        f"AND outcome LIKE :has_criteria ORDER BY serial LIMIT {_PAGE}"
    ).bindparams(has_criteria='%"criteria":[{%')
    after = 0
    while rows := op.get_bind().execute(judged, {"after": after}).all():
        found = [(serial, each) for serial, outcome in rows for each in json.loads(outcome)["criteria"]]
        op.bulk_insert(
            parts, [{"evaluation": key, "name": c["name"], "score": c["score"]} for key, c in found]
        )
        after = rows[-1].serial


def _grant_feedback() -> None:
    """A key grants only scopes that it holds, so without this no existing key could grant the new one."""
    conn = op.get_bind()
    for key_id, stored in conn.execute(sa.text("SELECT key_id, scopes FROM api_keys")).all():
        if set(json.loads(stored)) == _EVERY_EARLIER_SCOPE:
            scopes = json.dumps(sorted({*_EVERY_EARLIER_SCOPE, "feedback"}), separators=(",", ":"))
            update = sa.text("UPDATE api_keys SET scopes = :scopes WHERE key_id = :key_id")
            conn.execute(update, {"scopes": scopes, "key_id": key_id})
