"""Brings a database to the schema that this version needs."""

import sqlalchemy as sa

from fairshelf.errors import ConflictError
from fairshelf.settings import Settings
from fairshelf.store.database import SCHEMA, Database

HEAD = "0001"
"""The newest revision. Naming it here spares an up-to-date store the second that Alembic takes to load."""
VERSION_TABLE = "fairshelf_version"


def open_database(settings: Settings) -> Database:
    database = Database(settings)
    with database.read() as connection:
        current = _revision(connection)
    if current != HEAD and not settings.migrate:
        raise ConflictError("The database's schema is out of date. Run `fairshelf migrate`.")
    if current != HEAD:
        # Processes that start together queue for the write lock, and all but the first find nothing to do.
        with database.write() as connection:
            _upgrade(connection)
    return database


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table(VERSION_TABLE):
        return None
    revision: str | None = connection.scalar(sa.text(f"SELECT version_num FROM {VERSION_TABLE}"))
    if revision is not None and revision > HEAD:
        raise ConflictError(f"This database was written by a newer Fairshelf (schema {revision}). Upgrade Fairshelf.")
    return revision


def _upgrade(connection: sa.Connection) -> None:
    from alembic import command
    from alembic.config import Config

    if connection.dialect.name == "postgresql" and not sa.inspect(connection).has_schema(SCHEMA):
        connection.execute(sa.schema.CreateSchema(SCHEMA))
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "fairshelf_migrations:.")
    command.upgrade(config, "head")
