"""Files, and who uses them.

Revision 0004's code would fork a thread without keeping its files. It names a thread's `crash_count` before
every change, or else checks its lease. That column is renamed and all leases go.
"""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_WHOLE = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.alter_column("studio_threads", "crash_count", new_column_name="lost_workers")
    op.execute("UPDATE studio_threads SET lease = NULL WHERE lease IS NOT NULL")
    op.create_table(
        "studio_files",
        sa.Column("sha256", sa.Text, primary_key=True),
        sa.Column("size", _WHOLE, nullable=False),
    )
    op.create_table(
        "studio_file_chunks",
        sa.Column("sha256", sa.Text, primary_key=True),
        sa.Column("number", _WHOLE, primary_key=True),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "studio_file_uses",
        sa.Column("sha256", sa.Text, primary_key=True),
        sa.Column("holder", sa.Text, primary_key=True, index=True),
        sa.Column("expires", sa.Double, index=True),
    )
