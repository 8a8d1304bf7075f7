"""Runs on the service's own connection, or, from the `alembic` command, on the configured store."""

from contextlib import nullcontext

from alembic import context

from fairshelf.common.settings import Settings
from fairshelf.store.database import Database
from fairshelf.store.migrations import VERSION_TABLE
from fairshelf.store.schema import metadata

given = context.config.attributes.get("connection")
with nullcontext(given) if given else Database(Settings()).write() as connection:
    context.configure(connection=connection, target_metadata=metadata, version_table=VERSION_TABLE)
    context.run_migrations()
