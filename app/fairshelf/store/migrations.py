"""Brings a database to the schema that this version needs."""

import sqlalchemy as sa

from fairshelf.common.errors import ConflictError
from fairshelf.common.settings import Settings
from fairshelf.store.database import SCHEMA, SECONDS_FOR_COMMANDS, Database
from fairshelf.store.schema import metadata

HEAD = "0004"
"""The newest revision. Naming it here spares an up-to-date store the second that Alembic takes to load."""
VERSION_TABLE = "fairshelf_version"

_SECONDS_FOR_MIGRATION = 600
_WHOLE_ENCODINGS = ("UTF8", "SQL_ASCII")


def open_database(settings: Settings, patience: float = SECONDS_FOR_COMMANDS) -> Database:
    database = Database(settings, patience)
    with database.read() as connection:
        current = _revision(connection)
        if current is None and not database.is_local:
            _check_encoding(connection)
    if current != HEAD and not settings.migrate:
        raise ConflictError("The database's schema is out of date. Run `fairshelf migrate`.")
    if current != HEAD:
        # Processes that start together queue for the write lock, and all but the first find nothing to do.
        with database.write(patience=_SECONDS_FOR_MIGRATION if current else SECONDS_FOR_COMMANDS) as connection:
            upgrade(connection, HEAD)
            database.erasures.key_old_hashes(connection)
        database.clear_log()
    return database


def upgrade(connection: sa.Connection, revision: str) -> None:
    from alembic import command
    from alembic.config import Config

    if connection.dialect.name == "postgresql" and not sa.inspect(connection).has_schema(SCHEMA):
        connection.execute(sa.schema.CreateSchema(SCHEMA))
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "fairshelf_migrations:.")
    command.upgrade(config, revision)


def start_again_at(connection: sa.Connection, revision: str) -> None:
    """Replaces the tables with empty ones of an older schema."""
    metadata.drop_all(connection)
    connection.exec_driver_sql(f"DROP TABLE {VERSION_TABLE}")
    upgrade(connection, revision)


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table(VERSION_TABLE):
        return None
    revision: str | None = connection.scalar(sa.text(f"SELECT version_num FROM {VERSION_TABLE}"))
    if revision is not None and revision > HEAD:
        raise ConflictError(f"This database was written by a newer Fairshelf (schema {revision}). Upgrade Fairshelf.")
    return revision


def _check_encoding(connection: sa.Connection) -> None:
    if (encoding := connection.scalar(sa.text("SHOW server_encoding"))) not in _WHOLE_ENCODINGS:
        raise ConflictError(
            f"The database's encoding, {encoding}, can't hold every title. "
            "Make one with: CREATE DATABASE name ENCODING 'UTF8' TEMPLATE template0"
        )
