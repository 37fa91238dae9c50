from typing import Literal

from alembic import context

from store.schema import all_tables


def render_item(kind: str, item: object, _: object) -> str | Literal[False]:
    """Write our column types as what they store, so that a migration never imports code that may change."""
    stored_as = {"Moment": "sa.DateTime(timezone=True)", "Document": "sa.Text()", "Word": "sa.Text()"}
    return (kind == "type" and stored_as.get(type(item).__name__)) or False


context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=all_tables(),
    render_as_batch=True,
    render_item=render_item,
)
with context.begin_transaction():
    context.run_migrations()
