"""Tables that tie an experiment to its baseline's items, and to its target's traces that no item owns."""

import sqlalchemy as sa

from store.columns import Serial, metadata
from store.tables.experiments import experiments
from store.tables.traces import runs

# Only an experiment with a pairwise judge has these. Two items are paired if they have the same content.
paired_items = sa.Table(
    "paired_items",
    metadata,
    sa.Column("experiment", Serial, sa.ForeignKey(experiments.c.serial), primary_key=True),
    sa.Column("item_id", sa.Text, primary_key=True),
    sa.Column("baseline", Serial, sa.ForeignKey(experiments.c.serial), nullable=False),
    sa.Column("baseline_item_id", sa.Text, nullable=False),
    sa.Index(None, "baseline", "baseline_item_id"),
)

# Runs that were sent with an experiment's target key, under a trace id that it did not hand out.
stray_runs = sa.Table(
    "stray_runs",
    metadata,
    sa.Column("run", Serial, sa.ForeignKey(runs.c.id, ondelete="CASCADE"), primary_key=True),
    sa.Column("experiment", Serial, sa.ForeignKey(experiments.c.serial), nullable=False, index=True),
)
