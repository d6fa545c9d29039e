"""The outputs that are pinned in the editor, by graph and node. Each keeps its files in the store."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from sqlalchemy import Connection, Text, delete, insert, select, update
from sqlmodel import Double, Field

from studio.store import file_uses
from studio.store.database import Database
from studio.store.tables import Base, JsonText, PlainText


class NodePinRow(Base, table=True):
    __tablename__ = "studio_node_pins"

    id: str = Field(sa_type=Text, primary_key=True)  # a changed output has a new one
    project: str = Field(sa_type=PlainText, index=True)
    graph: str = Field(sa_type=PlainText)
    node: list[str] = Field(
        sa_type=JsonText
    )  # any subgraph nodes that hold it in that very file, then its name
    gone: str | None = Field(sa_type=Text)  # while its node is deleted, a digest of that
    saved: float = Field(sa_type=Double)
    basis: Any = Field(sa_type=JsonText, nullable=False)  # digests of what the output came from
    output: Any = Field(sa_type=JsonText, nullable=False)


NODE_PINS = Base.metadata.tables["studio_node_pins"]
_PIN = NODE_PINS.c


def project_of(database: Database) -> str:
    """Projects may share a store. One that is within the project is moved and copied with it."""
    return "" if Path(database.target).is_relative_to(database.folder) else str(database.folder)


def of_project(connection: Connection, project: str, *, lock: bool = False) -> Sequence[NodePinRow]:
    """Oldest first."""
    query = select(NODE_PINS).where(_PIN.project == project).order_by(_PIN.saved, _PIN.id)
    return cast(Sequence[NodePinRow], connection.execute(query.with_for_update() if lock else query).all())


def add(connection: Connection, pin: NodePinRow) -> None:
    """Store a pin in the place of its node's. Raises `InputError` if one of its files is not in the store."""
    file_uses.hold(connection, _holder(pin.id), pin.output)
    same_node = _PIN.project == pin.project, _PIN.graph == pin.graph, _PIN.node == pin.node
    remove(connection, connection.scalars(select(_PIN.id).where(*same_node, _PIN.gone.is_(None))).all())
    connection.execute(insert(NODE_PINS), {column.name: getattr(pin, column.name) for column in _PIN})


def change(connection: Connection, pin_id: str, **columns: object) -> None:
    connection.execute(update(NODE_PINS).where(_PIN.id == pin_id).values(columns))


def remove(connection: Connection, ids: Sequence[str]) -> None:
    connection.execute(delete(NODE_PINS).where(_PIN.id.in_(ids)))
    file_uses.release(connection, *map(_holder, ids))


def move(connection: Connection, project: str, old: str, new: str, before: float | None) -> None:
    """Put under another path the pins that a graph had `before` that time."""
    moving = [_PIN.project == project, _PIN.graph == old, *([] if before is None else [_PIN.saved < before])]
    connection.execute(update(NODE_PINS).where(*moving).values(graph=new))


def forget(database: Database, graph: str) -> None:
    """Remove the pins of a graph that is deleted for good."""
    with database.write() as connection:
        remove(
            connection, [pin.id for pin in of_project(connection, project_of(database)) if pin.graph == graph]
        )


def _holder(pin_id: str) -> str:
    return f"pin {pin_id}"
