from typing import Literal

from alembic import context

from store.columns import EnumText, JsonDocument, UtcDateTime
from store.schema import all_tables, is_in_tables


def render_item(kind: str, item: object, _: object) -> str | Literal[False]:
    """Write our column types as what they store, so that a migration never imports code that may change."""
    stored_as: dict[type, str] = {
        UtcDateTime: "sa.DateTime(timezone=True)",
        JsonDocument: "sa.Text()",
        EnumText: "sa.Text()",
    }
    return (kind == "type" and stored_as.get(type(item))) or False


context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=all_tables(),
    include_name=is_in_tables,
    render_as_batch=True,
    render_item=render_item,
)
with context.begin_transaction():
    context.run_migrations()
