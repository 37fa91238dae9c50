"""Record the models and tools of each run, and the findings of a monitor that fires."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0025"
down_revision = "0024"

_runs = sa.table("runs", sa.column("id"), sa.column("facts"), sa.column("step_values"))
_PAGE = 500


def upgrade() -> None:
    op.add_column("monitors", sa.Column("findings", sa.Text))
    op.add_column("runs", sa.Column("step_values", sa.Text))
    conn, after = op.get_bind(), 0
    page = sa.select(_runs.c.id, _runs.c.facts).where(_runs.c.facts.is_not(None)).order_by(_runs.c.id)
    write = _runs.update().where(_runs.c.id == sa.bindparam("key"))
    while rows := conn.execute(page.where(_runs.c.id > after).limit(_PAGE)).all():
        conn.execute(write, [{"key": key, "step_values": _step_values(facts)} for key, facts in rows])
        after = rows[-1].id


def _step_values(facts: str) -> str:
    found = set()
    for step in json.loads(facts).get("steps", ()):
        if step["canonical_operation"] == "CANONICAL_OPERATION_CHAT" and step.get("model"):
            found.add(("step:model", step["model"]))
        if step["canonical_operation"] == "CANONICAL_OPERATION_EXECUTE_TOOL" and step.get("tool_name"):
            found.add(("step:tool", step["tool_name"]))
            if step["outcome"] == "OUTCOME_ERROR":
                found.add(("step:tool_error", step["tool_name"]))
    return json.dumps(sorted(found), ensure_ascii=False, separators=(",", ":"))
