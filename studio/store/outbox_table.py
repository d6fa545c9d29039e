"""The table of `outbox`. It stands apart so that `rows` can delete from it."""

from __future__ import annotations

from sqlalchemy import Text
from sqlmodel import Field

from studio.store.clock import SharedTime
from studio.store.tables import Base, PlainText, Whole


class NotificationRow(Base, table=True):
    """One event, for one entry of `notify`, that has not been delivered. It holds no rendered text."""

    __tablename__ = "studio_outbox"

    id: str = Field(sa_type=Text, primary_key=True)
    thread: int = Field(sa_type=Whole, index=True)
    version: str = Field(sa_type=Text)  # of the graph that has the entry
    entry: int = Field(sa_type=Whole)
    receiver: str = Field(sa_type=Text)  # a digest of the template of the entry's url
    event: str = Field(sa_type=Text)
    pause: str | None = Field(sa_type=Text)
    why: str | None = Field(sa_type=PlainText)  # the run ended
    created: float = Field(sa_type=SharedTime)

    due: float | None = Field(sa_type=SharedTime, index=True)  # null once it is given up
    lease: str | None = Field(sa_type=Text)  # of its sender, who keeps putting `due` off
    attempts: int = Field(sa_type=Whole)  # that have failed
    error: str | None = Field(sa_type=PlainText)  # of the last one


OUTBOX = Base.metadata.tables["studio_outbox"]
