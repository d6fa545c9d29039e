"""The first tables."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_WHOLE = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _columns(kind: Any, required: str, optional: str = "") -> list[sa.Column[Any]]:
    return [
        sa.Column(name, kind, nullable=name in optional.split()) for name in f"{required} {optional}".split()
    ]


def upgrade() -> None:
    op.create_table(
        "studio_threads",
        sa.Column("key", _WHOLE, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        *_columns(sa.Text, "status", "lease queue"),
        *_columns(_WHOLE, "signal steps", "parent_step"),
        *_columns(sa.Double, "created updated", "expires"),
        *_columns(sa.Boolean, "runnable"),
        *_columns(
            sa.Text, "salt graph folder version input control", "name parent holder reason detail error"
        ),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "studio_records",
        *_columns(_WHOLE, "thread seq", "step"),
        *_columns(sa.Double, "time"),
        *_columns(sa.Text, "kind data"),
        sa.PrimaryKeyConstraint("thread", "seq"),
    )
    op.create_table(
        "studio_pauses",
        sa.Column("id", sa.Text, primary_key=True),
        *_columns(_WHOLE, "thread seq visit"),
        *_columns(sa.Boolean, "used"),
        *_columns(sa.Double, "asked", "deadline settled"),
        *_columns(sa.Text, "slot kind state", "answer"),
    )
    op.create_table(
        "studio_versions", sa.Column("digest", sa.Text, primary_key=True), *_columns(sa.Text, "graphs")
    )
    op.create_table(
        "studio_ledger",
        sa.Column("id", _WHOLE, primary_key=True),
        *_columns(sa.Text, "thread graph node agent provider model outcome", "cost"),
        *_columns(_WHOLE, "visit input_tokens cached_tokens output_tokens"),
        *_columns(sa.Boolean, "inherited"),
        *_columns(sa.Double, "time"),
    )
    indexed = {"threads": "graph status updated", "pauses": "thread state", "ledger": "thread time"}
    for table, columns in indexed.items():
        for column in columns.split():
            op.create_index(f"ix_studio_{table}_{column}", f"studio_{table}", [column])
    tokens = sa.text("kind = 'token'")
    op.create_index(
        "ix_studio_records_tokens", "studio_records", ["time"], sqlite_where=tokens, postgresql_where=tokens
    )
