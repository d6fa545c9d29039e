"""Snapshots, running totals of the ledger, and indexes with which no query reads a thread's whole history.

Revision 0002's code cannot read all that is stored from here on. It names a thread's `input` before every
change, or else checks its lease. That column is renamed and all leases go, so it can change nothing.
"""

from collections import Counter, defaultdict
from decimal import Decimal

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_WHOLE = sa.BigInteger().with_variant(sa.Integer, "sqlite")
_PAUSE_INDEXES = {
    "order": ["thread", "state", "seq"],
    "deadlines": ["thread", "state", "deadline"],
    "settled": ["thread", "used", "settled"],
    "overdue": ["state", "deadline"],
}


def upgrade() -> None:
    op.alter_column("studio_threads", "input", new_column_name="input_digest")
    op.execute("UPDATE studio_threads SET lease = NULL WHERE lease IS NOT NULL")
    op.create_table(
        "studio_snapshots",
        sa.Column("thread", _WHOLE, primary_key=True, autoincrement=False),
        *(sa.Column(name, _WHOLE, nullable=False) for name in ("seq", "format", "checksum")),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    totals = op.create_table(
        "studio_totals",
        sa.Column("thread", sa.Text, primary_key=True),
        sa.Column("agent", sa.Text, primary_key=True),
        sa.Column("replies", _WHOLE, nullable=False),
        sa.Column("spent", sa.Text, nullable=False),
    )
    _add_up_the_ledger(totals)
    for name in ("thread", "state"):
        op.drop_index(f"ix_studio_pauses_{name}")
    for name, columns in _PAUSE_INDEXES.items():
        op.create_index(f"ix_studio_pauses_{name}", "studio_pauses", columns)
    edits = sa.text("kind = 'edit'")
    op.create_index(
        "ix_studio_records_edits",
        "studio_records",
        ["thread", "seq"],
        sqlite_where=edits,
        postgresql_where=edits,
    )


def _add_up_the_ledger(totals: sa.Table) -> None:
    replies: Counter[tuple[str, str]] = Counter()
    spent: defaultdict[tuple[str, str], Decimal] = defaultdict(Decimal)
    entries = """SELECT thread, agent, outcome, cost, inherited FROM studio_ledger
        WHERE thread IN (SELECT id FROM studio_threads)"""
    for thread, agent, outcome, cost, inherited in op.get_bind().execute(sa.text(entries)):
        replies[thread, agent] += outcome == "ok"
        spent[thread, agent] += Decimal(0 if inherited or cost is None else cost)
    op.bulk_insert(
        totals,
        [
            {"thread": thread, "agent": agent, "replies": replies[thread, agent], "spent": str(amount)}
            for (thread, agent), amount in spent.items()
        ],
    )
