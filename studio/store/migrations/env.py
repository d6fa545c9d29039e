"""Alembic's entry point. It runs within the caller's transaction, so an upgrade is whole or not at all."""

from alembic import context

from studio.store.migrations import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
