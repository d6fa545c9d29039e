"""Input that waits for a turn to end, and an index of discarded turns.

Revision 0003's code would leave such input behind, and cannot replay a discard. It names a thread's
`next_input` before every change, or else checks its lease. That column is renamed and all leases go.
"""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_WHOLE = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.alter_column("studio_threads", "next_input", new_column_name="turn_input")
    op.execute("UPDATE studio_threads SET lease = NULL WHERE lease IS NOT NULL")
    op.add_column("studio_threads", sa.Column("queued_inputs", _WHOLE, nullable=False, server_default="0"))
    op.create_table(
        "studio_inputs",
        sa.Column("id", _WHOLE, primary_key=True),
        sa.Column("thread", _WHOLE, nullable=False, index=True),
        sa.Column("data", sa.Text, nullable=False),
    )
    discards = sa.text("kind = 'discard'")
    op.create_index(
        "ix_studio_records_discards",
        "studio_records",
        ["thread", "seq"],
        sqlite_where=discards,
        postgresql_where=discards,
    )
