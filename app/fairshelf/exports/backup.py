"""Exports and restores the whole store with its models, as a backup or to move to another database."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
import sqlalchemy as sa
from pydantic import TypeAdapter
from typing_extensions import TypedDict

from fairshelf.bundles.repository import Bundles
from fairshelf.common.errors import ConflictError, InvalidError, UnavailableError
from fairshelf.store import models, sql, transfer
from fairshelf.store.database import Database
from fairshelf.store.erasures import KEY_FILE, load_key, save_key
from fairshelf.store.migrations import HEAD
from fairshelf.store.state import read_state
from fairshelf_model.library import Progress

_CONTENTS = "store.json"
_TYPES: dict[type, Any] = {int: pl.Int64, float: pl.Float64, str: pl.String, bool: pl.Boolean}


class _Contents(TypedDict):
    schema: str
    rows: dict[str, int]
    models: list[models.ModelRow]


class Copied(NamedTuple):
    rows: dict[str, int]
    """The number of rows in each table."""
    left_out: list[str]
    """A message for each model or key that could not be copied. The data is copied anyway: a model can be retrained."""


def export_store(database: Database, bundles: Bundles, folder: Path, progress: Progress) -> Copied:
    """Writes a consistent snapshot of the store, which may be in use, with its active and previous models."""
    if folder.exists() and any(folder.iterdir()):
        raise ConflictError(f"{folder} is not empty. Export into a new folder.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    copied, kept = Copied({}, []), []
    with database.snapshot() as connection:
        state = read_state(connection)
        try:
            if key := database.erasures.key(connection):
                save_key(key, folder)
        except ConflictError as error:
            copied.left_out.append(f"{KEY_FILE} was left out. {error}")
        for row in models.newest_first(connection):
            if row.version in (state.active_model, state.previous_model):
                with _leaving_out(row, copied):
                    shutil.copytree(bundles.fetch(row), folder / "models" / row.version)
                    kept.append(row)
        for place, table in enumerate(transfer.TABLES):
            progress(f"Writing {table.name}", place / len(transfer.TABLES))
            types = {column.name: _TYPES[column.type.python_type] for column in table.c}
            for part, rows in enumerate(transfer.read_table(connection, table)):
                with (folder / f"{table.name}-{part:05}.parquet").open("wb") as file:
                    pl.DataFrame(rows, types, orient="row").write_parquet(file)
                copied.rows[table.name] = copied.rows.get(table.name, 0) + len(rows)
    contents = _Contents(schema=HEAD, rows=copied.rows, models=kept)
    # Written last, so that an export which was cut short can't be mistaken for a whole one.
    (folder / _CONTENTS).write_text(json.dumps(contents, indent=1), "utf-8")
    return copied


def import_store(database: Database, bundles: Bundles, folder: Path, progress: Progress) -> Copied:
    """Restores an export into an empty store, in one transaction."""
    try:
        contents = TypeAdapter(_Contents).validate_json((folder / _CONTENTS).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise InvalidError(f"{folder} is not a whole export. Make one with `fairshelf export store FOLDER`.") from None
    if contents["schema"] > HEAD:
        raise ConflictError("This export was made by a newer Fairshelf. Upgrade Fairshelf.")
    with database.read() as connection:
        transfer.check_empty(connection)
    copied, kept = Copied(contents["rows"], []), []
    for row in contents["models"]:
        with _leaving_out(row, copied):
            bundles.check(folder / "models" / row.version, row)
            kept.append(row)
    for row in kept:
        with bundles.draft(row.version) as draft:
            shutil.copytree(folder / "models" / row.version, draft, copy_function=shutil.copyfile, dirs_exist_ok=True)
            draft.chmod(0o700)
            bundles.publish(draft, row.version)
    with database.write() as connection:
        with transfer.restoring(connection, contents["schema"]) as tables:
            for place, table in enumerate(tables):
                progress(f"Reading {table.name}", place / len(tables))
                _restore(connection, table, folder, copied.rows.get(table.name, -1))
        for row in kept:
            models.add(connection, row)
        models.forget_missing(connection)
        if key := load_key(folder):
            database.erasures.adopt(key)
        database.erasures.key_old_hashes(connection)
    database.refresh_statistics()
    database.clear_log()
    return copied


@contextmanager
def _leaving_out(model: models.ModelRow, copied: Copied) -> Iterator[None]:
    try:
        yield
    except (ConflictError, UnavailableError) as error:
        copied.left_out.append(f"Model {model.version} was left out. {error}")


def _restore(connection: sa.Connection, table: sa.Table, folder: Path, expected: int) -> None:
    columns = table.c.keys()
    for path in sorted(folder.glob(f"{table.name}-*.parquet")):
        try:
            # Given a path, Polars would read brackets in a folder's name as a pattern.
            rows = pl.read_parquet(path.read_bytes(), columns=columns).rows()
        except pl.exceptions.PolarsError:
            raise InvalidError(f"{path} is damaged. Nothing was restored.") from None
        sql.load(connection, table, columns, rows)
        expected -= len(rows)
    if expected:
        raise InvalidError(f"Part of {table.name} is missing from {folder}. Nothing was restored.")
