"""Draft the next migration from the tables: `python -m store.migrations.new "Add widgets."`."""

import sys

import sqlalchemy as sa
from alembic import command
from alembic.script import ScriptDirectory

from store.schema import alembic_config

if __name__ == "__main__":
    with sa.create_engine("sqlite://").begin() as conn:
        config = alembic_config(conn)
        command.upgrade(config, "head")
        number = int(ScriptDirectory.from_config(config).get_current_head() or 0) + 1
        command.revision(config, sys.argv[1], autogenerate=True, rev_id=f"{number:04}")
