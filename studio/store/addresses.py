"""Where the servers of this store can be reached, so that any process can make a link to them."""

from __future__ import annotations

from time import time
from typing import Any

from sqlalchemy import Connection, Text, delete, select
from sqlmodel import Field

from studio.store import leases, processes, rows
from studio.store.clock import SharedTime
from studio.store.tables import Base, JsonText


class AddressRow(Base, table=True):
    __tablename__ = "studio_addresses"

    origin: str = Field(sa_type=Text, primary_key=True)
    is_public: bool  # it was given as --public-url
    unattended: bool
    holder: Any = Field(sa_type=JsonText, nullable=False)
    noted: float = Field(sa_type=SharedTime)


ADDRESSES = Base.metadata.tables["studio_addresses"]


def note(connection: Connection, origin: str, *, is_public: bool, unattended: bool) -> None:
    """This process's address. It replaces those of the servers of its kind that are known to have ended."""
    alike = connection.execute(select(ADDRESSES).where(ADDRESSES.c.unattended == unattended)).all()
    outdated = [origin, *(row.origin for row in alike if _has_ended(row))]
    connection.execute(delete(ADDRESSES).where(ADDRESSES.c.origin.in_(outdated)))
    mine = {"origin": origin, "is_public": is_public, "unattended": unattended, "noted": time()}
    connection.execute(rows.insert_new(connection, ADDRESSES), mine | {"holder": leases.this_process()})


def best(connection: Connection) -> str | None:
    """A public address, even while its server is down. Else a running server's, and `serve` comes first."""
    found = connection.execute(select(ADDRESSES)).all()
    found = sorted(found, key=lambda row: (row.is_public, not _has_ended(row), row.unattended, row.noted))
    return found[-1].origin if found else None


def public(connection: Connection) -> str | None:
    """The latest `--public-url`."""
    found = select(ADDRESSES.c.origin).where(ADDRESSES.c.is_public).order_by(ADDRESSES.c.noted.desc())
    return connection.execute(found).scalar()


def _has_ended(row: Any) -> bool:
    holder = row.holder
    is_here = holder["machine"] == processes.machine()
    return is_here and processes.state_of(holder["pid"], holder["birth"]) == "gone"
