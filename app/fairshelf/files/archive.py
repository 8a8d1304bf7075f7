"""The whole store and its models in one folder: a backup, and the way from one database to another."""

import json
import shutil
from pathlib import Path
from typing import Any

import polars as pl
import sqlalchemy as sa

from fairshelf.bundles import Bundles
from fairshelf.errors import ConflictError, InvalidError
from fairshelf.store import models, sql, transfer
from fairshelf.store.database import Database
from fairshelf.store.migrations import HEAD
from fairshelf.store.state import read_state
from fairshelf_model.library import Progress

_CONTENTS = "store.json"
_TYPES: dict[type, Any] = {int: pl.Int64, float: pl.Float64, str: pl.String, bool: pl.Boolean}


def export_store(database: Database, bundles: Bundles, folder: Path, progress: Progress) -> dict[str, int]:
    """One moment of a store that may be in use, with its active and previous models. Counts each table's rows."""
    if folder.exists() and any(folder.iterdir()):
        raise ConflictError(f"{folder} is not empty. Export into a new folder.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    counts: dict[str, int] = {}
    with database.snapshot() as connection:
        state = read_state(connection)
        kept = [
            row for row in models.newest_first(connection) if row.version in (state.active_model, state.previous_model)
        ]
        for row in kept:
            shutil.copytree(bundles.fetch(row), folder / "models" / row.version)
        for place, table in enumerate(transfer.TABLES):
            progress(f"Writing {table.name}", place / len(transfer.TABLES))
            types = {column.name: _TYPES[column.type.python_type] for column in table.c}
            for part, rows in enumerate(transfer.read_table(connection, table)):
                pl.DataFrame(rows, types, orient="row").write_parquet(folder / f"{table.name}-{part:05}.parquet")
                counts[table.name] = counts.get(table.name, 0) + len(rows)
    # Written last, so that an export which was cut short can't be mistaken for a whole one.
    (folder / _CONTENTS).write_text(json.dumps({"schema": HEAD, "rows": counts, "models": kept}, indent=1), "utf-8")
    return counts


def import_store(database: Database, bundles: Bundles, folder: Path, progress: Progress) -> dict[str, int]:
    """Into an empty store, in one transaction."""
    try:
        contents = json.loads((folder / _CONTENTS).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise InvalidError(f"{folder} is not a whole export. Make one with `fairshelf export store FOLDER`.") from None
    if contents["schema"] > HEAD:
        raise ConflictError("This export was made by a newer Fairshelf. Upgrade Fairshelf.")
    with database.write() as connection:
        transfer.begin_restore(connection)
        for place, table in enumerate(transfer.TABLES):
            progress(f"Reading {table.name}", place / len(transfer.TABLES))
            _restore(connection, table, folder, contents["rows"][table.name])
        for row in map(models.ModelRow._make, contents["models"]):
            with bundles.draft(row.version) as draft:
                shutil.copytree(folder / "models" / row.version, draft, dirs_exist_ok=True)
                bundles.check(draft, row)
                bundles.publish(draft, row.version)
            models.add(connection, row)
    database.refresh_statistics()
    counts: dict[str, int] = contents["rows"]
    return counts


def _restore(connection: sa.Connection, table: sa.Table, folder: Path, expected: int) -> None:
    for path in sorted(folder.glob(f"{table.name}-*.parquet")):
        try:
            rows = pl.read_parquet(path, columns=table.c.keys()).rows()
        except pl.exceptions.PolarsError:
            raise InvalidError(f"{path} is damaged. Nothing was restored.") from None
        sql.load(connection, table, rows)
        expected -= len(rows)
    if expected:
        raise InvalidError(f"Part of {table.name} is missing from {folder}. Nothing was restored.")
