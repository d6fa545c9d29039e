"""Batches are stored with their graph, their limits and their rows.

An earlier batch is known only by its threads, each of which becomes a row with no cells and no input.
"""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_WHOLE = sa.BigInteger().with_variant(sa.Integer, "sqlite")

_EARLIER_PLANS = """
    INSERT INTO studio_batch_plans
        (name, graph, folder, origin, from_cli, concurrency, stopped, created, updated, signal)
    SELECT last.batch, last.graph, last.folder, '', TRUE, 4, FALSE, whole.created, whole.updated, 0
    FROM studio_threads AS last JOIN (
        SELECT max(key) AS newest, min(created) AS created, max(updated) AS updated
        FROM studio_threads WHERE batch IS NOT NULL GROUP BY batch
    ) AS whole ON last.key = whole.newest
"""
_EARLIER_ROWS = """
    INSERT INTO studio_batch_rows (batch, number, line, key, thread, on_disk, halted, pruned)
    SELECT batch, row_number() OVER (PARTITION BY batch ORDER BY key), 0, substr(id, length(batch) + 2), id,
        FALSE, FALSE, FALSE
    FROM studio_threads WHERE batch IS NOT NULL
"""


def upgrade() -> None:
    op.create_table(
        "studio_batch_plans",
        sa.Column("name", sa.Text, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("graph", "folder", "origin")),
        *(sa.Column(name, sa.Text) for name in ("graphs", "version", "columns", "budget", "lease", "holder")),
        *(sa.Column(name, sa.Boolean, nullable=False) for name in ("from_cli", "stopped")),
        *(sa.Column(name, _WHOLE, nullable=False) for name in ("concurrency", "signal")),
        *(sa.Column(name, sa.Double, nullable=False) for name in ("created", "updated")),
        sa.Column("expires", sa.Double),
    )
    op.create_table(
        "studio_batch_rows",
        sa.Column("batch", sa.Text, primary_key=True),
        sa.Column("number", _WHOLE, primary_key=True),
        sa.Column("line", _WHOLE, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("thread", sa.Text, index=True),
        *(sa.Column(name, sa.Boolean, nullable=False) for name in ("on_disk", "halted", "pruned")),
        *(
            sa.Column(name, sa.Text)
            for name in ("input_digest", "problem", "wish", "refusal", "cells", "typed", "input")
        ),
    )
    asked = sa.text("wish IS NOT NULL")
    op.create_index(
        "ix_studio_batch_rows_asked",
        "studio_batch_rows",
        ["batch", "number"],
        sqlite_where=asked,
        postgresql_where=asked,
    )
    op.execute(_EARLIER_PLANS)
    op.execute(_EARLIER_ROWS)
