"""Named tokens, links to pauses, notifications, signals and triggers."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

_WHOLE = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    _owners()
    _tokens()
    _links()
    _notifications()
    _signals()
    _triggers()


def _owners() -> None:
    op.add_column("studio_threads", sa.Column("owner", sa.Text))
    op.add_column("studio_threads", sa.Column("via", sa.Text))
    op.create_index("ix_studio_threads_owner", "studio_threads", ["owner"])


def _tokens() -> None:
    op.create_table(
        "studio_tokens",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("digest", sa.Text, nullable=False, unique=True),
        sa.Column("rights", sa.Text, nullable=False),
        sa.Column("graphs", sa.Text),
        sa.Column("created", sa.Double, nullable=False),
    )


def _links() -> None:
    op.create_table(
        "studio_pause_links",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("pause", sa.Text, nullable=False, index=True),
    )


def _notifications() -> None:
    op.add_column("studio_threads", sa.Column("notifies", sa.Boolean))
    op.create_table(
        "studio_outbox",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("thread", _WHOLE, nullable=False, index=True),
        sa.Column("version", sa.Text, nullable=False),
        sa.Column("entry", _WHOLE, nullable=False),
        sa.Column("receiver", sa.Text, nullable=False),
        sa.Column("event", sa.Text, nullable=False),
        sa.Column("pause", sa.Text),
        sa.Column("why", sa.Text),
        sa.Column("created", sa.Double, nullable=False),
        sa.Column("due", sa.Double, index=True),
        sa.Column("lease", sa.Text),
        sa.Column("attempts", _WHOLE, nullable=False),
        sa.Column("error", sa.Text),
    )
    op.create_table(
        "studio_addresses",
        sa.Column("origin", sa.Text, primary_key=True),
        sa.Column("is_public", sa.Boolean, nullable=False),
        sa.Column("unattended", sa.Boolean, nullable=False),
        sa.Column("holder", sa.Text, nullable=False),
        sa.Column("noted", sa.Double, nullable=False),
    )


def _signals() -> None:
    op.create_table(
        "studio_signals",
        sa.Column("id", _WHOLE, primary_key=True),
        sa.Column("thread", _WHOLE, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("key", sa.Text),
        sa.Column("given", sa.Text),
        sa.Column("sent", sa.Double, nullable=False),
        sa.Column("used", sa.Boolean, nullable=False),
    )
    op.create_index("ix_studio_signals_thread", "studio_signals", ["thread", "used"])


def _triggers() -> None:
    op.create_table(
        "studio_triggers",
        sa.Column("project", sa.Text, primary_key=True),
        sa.Column("graph", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("seen", sa.Double, nullable=False),
        sa.Column("folder", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("settings", sa.Text, nullable=False),
        sa.Column("timing", sa.Text),
        sa.Column("settled", sa.Double, nullable=False),
        sa.Column("firings", sa.Text, nullable=False),
    )
    op.create_table(
        "studio_webhook_keys",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("thread", sa.Text, nullable=False),
    )
