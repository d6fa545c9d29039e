"""Experiments and their scores, and pinned outputs."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

_WHOLE = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.add_column("studio_threads", sa.Column("experiment", _WHOLE))
    op.add_column("studio_threads", sa.Column("recordings", sa.Text))
    op.add_column("studio_threads", sa.Column("pins", sa.Text))
    op.add_column("studio_threads", sa.Column("trial", sa.Text))
    is_try = sa.text("trial IS NOT NULL")
    op.create_index(
        "ix_studio_threads_tries", "studio_threads", ["graph"], sqlite_where=is_try, postgresql_where=is_try
    )
    _experiments()
    _node_pins()


def _experiments() -> None:
    op.create_table(
        "studio_evals",
        sa.Column("file", sa.Text, primary_key=True),
        sa.Column("last", _WHOLE, nullable=False),
    )
    required = ("file", "mode", "recordings", "fingerprint", "sums", "checks", "minimums", "code")
    op.create_table(
        "studio_experiments",
        sa.Column("key", _WHOLE, primary_key=True),
        sa.Column("batch", sa.Text, nullable=False, unique=True),
        *(sa.Column(name, _WHOLE, nullable=False) for name in ("number", "repeats", "total", "scored")),
        sa.Column("unrecorded", _WHOLE, nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in required),
        *(sa.Column(name, sa.Text) for name in ("variant", "detail", "checks_graphs")),
        sa.UniqueConstraint("file", "number"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "studio_experiment_cases",
        *(sa.Column(name, _WHOLE, primary_key=True) for name in ("experiment", "number")),
        *(sa.Column(name, _WHOLE, nullable=False) for name in ("repeat", "calls", "reused")),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("awaits", _WHOLE),
        *(sa.Column(name, sa.Boolean, nullable=False) for name in ("scored", "unrecorded")),
        sa.Column("seconds", sa.Double),
        *(sa.Column(name, sa.Text) for name in ("status", "detail", "cost", "scores")),
        *(sa.Column(name, sa.Text) for name in ("output", "expected", "answers")),
    )
    op.create_index("ix_studio_experiment_cases_awaits", "studio_experiment_cases", ["experiment", "awaits"])


def _node_pins() -> None:
    op.add_column(
        "studio_inputs", sa.Column("keeps_pins", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.create_table(
        "studio_node_pins",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("project", sa.Text, nullable=False, index=True),
        sa.Column("graph", sa.Text, nullable=False),
        sa.Column("node", sa.Text, nullable=False),
        sa.Column("gone", sa.Text),
        sa.Column("saved", sa.Double, nullable=False),
        sa.Column("basis", sa.Text, nullable=False),
        sa.Column("output", sa.Text, nullable=False),
    )
