"""A thread's `control` JSON becomes typed columns, its status becomes a phase, and batches get a table.

Revision 0001's code names `status` and `control` before every change to a thread, or else checks its lease.
Those columns and all leases go, so a process that still runs that code can change nothing.
"""

import json
from decimal import Decimal
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_THREADS = "studio_threads"
_WHOLE = sa.BigInteger().with_variant(sa.Integer, "sqlite")
_FLAGS = ("hold", "step", "ask_again")
_LISTS = ("interrupt_before", "interrupt_after", "breakpoints")


def upgrade() -> None:
    op.create_table(
        "studio_batches",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("spent", sa.Text, nullable=False),
    )
    op.drop_index("ix_studio_threads_status")
    op.alter_column(_THREADS, "status", new_column_name="phase")
    columns: list[sa.Column[Any]] = [
        sa.Column("source", sa.Text, nullable=False, server_default="file"),
        sa.Column("max_iterations", _WHOLE),
        *(sa.Column(name, sa.Text) for name in ("batch", "batch_budget", "budget", "next_input", *_LISTS)),
        *(sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false()) for name in _FLAGS),
        *(
            sa.Column(f"crash_{name}", _WHOLE, nullable=False, server_default="0")
            for name in ("step", "count")
        ),
    ]
    for column in columns:
        op.add_column(_THREADS, column)
    _convert_threads()
    _store_batches()
    op.drop_column(_THREADS, "control")
    for name in ("phase", "batch"):
        op.create_index(f"ix_{_THREADS}_{name}", _THREADS, [name])


def _convert_threads() -> None:
    connection = op.get_bind()
    old = connection.execute(sa.text(f"SELECT key, graph, phase, queue, runnable, control FROM {_THREADS}"))
    if new := [_converted(thread) for thread in old]:
        assignments = ", ".join(f"{name} = :{name}" for name in new[0])
        connection.execute(
            sa.text(f"UPDATE {_THREADS} SET {assignments}, lease = NULL WHERE key = :key"), new
        )


def _converted(thread: Any) -> dict[str, Any]:
    control, phase, graph = json.loads(thread.control), thread.phase, thread.graph
    if control.get("stop") and phase in ("ready", "running", "crashed"):
        phase = "stopping"
    elif phase == "ready" and thread.runnable and ("queued" in control or thread.queue is not None):
        phase = "queued"
    source = "script" if graph.endswith(".py") or not graph else "file"
    crash_step, crash_count = control.get("crashes", (0, 0))
    as_json = {name: json.dumps(value) for name, value in control.items()}
    return {
        "key": thread.key,
        "phase": phase,
        "source": "python" if graph.rpartition(":")[0].endswith(".py") else source,
        "max_iterations": min(control.get("max_iterations", 0), 2**63 - 1) or None,
        "budget": control.get("budget"),
        "batch_budget": control.get("batch_budget"),
        "next_input": as_json.get("turn"),
        "crash_step": crash_step,
        "crash_count": crash_count,
        **{name: as_json.get(name) for name in _LISTS},
        **{name: bool(control.get(name)) for name in _FLAGS},
    }


def _store_batches() -> None:
    """Only rows that wait for a worker under a budget show that they are a batch's.

    Any other id with a slash may be a name that a user chose. A batch claims such rows when it is next run.
    """
    connection = op.get_bind()
    waiting = connection.scalars(sa.text(f"SELECT id FROM {_THREADS} WHERE batch_budget IS NOT NULL"))
    for name in {thread_id.partition("/")[0] for thread_id in waiting}:
        given = {"name": name, "prefix": f"{name}/", "length": len(name) + 1}
        claim = f"UPDATE {_THREADS} SET batch = :name WHERE substr(id, 1, :length) = :prefix"
        connection.execute(sa.text(claim), given)
        paid = f"""SELECT cost FROM studio_ledger JOIN {_THREADS} ON thread = {_THREADS}.id
            WHERE batch = :name AND cost IS NOT NULL AND NOT inherited"""
        spent = sum(map(Decimal, connection.scalars(sa.text(paid), given)))
        store = "INSERT INTO studio_batches (name, spent) VALUES (:name, :spent)"
        connection.execute(sa.text(store), {"name": name, "spent": str(spent)})
