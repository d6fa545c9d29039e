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
