"""The `fairshelf export` commands."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from fairshelf.exports.csv_writer import Rows
    from fairshelf.serving.state.view import View
    from fairshelf.store.database import Database

app = typer.Typer(
    help="Write the store, or what the model says, to files.", no_args_is_help=True, rich_markup_mode=None
)

File = Annotated[Path, typer.Argument(metavar="FILE", help="CSV, gzipped if it ends in .gz; - is standard output.")]


@app.command()
def store(folder: Path) -> None:
    """Back up the whole store.

    The backup includes the active and previous models, and can also move the store to another database.
    """
    from fairshelf.bundles.repository import Bundles
    from fairshelf.cli.common import load_settings, progress_bar
    from fairshelf.exports.backup import export_store
    from fairshelf.store.migrations import open_database

    settings = load_settings()
    with progress_bar("Writing") as progress:
        counts, left_out = export_store(open_database(settings), Bundles(settings), folder, progress)
    print(
        f"Wrote {counts['books']:,} books and {counts['interactions']:,} interactions to {folder}.", *left_out, sep="\n"
    )


@app.command()
def books(file: File) -> None:
    """Write the catalogue as an importable CSV file."""
    from fairshelf.exports.plain_files import book_rows

    _export(file, lambda _, view: book_rows(view), needs_model=False)


@app.command()
def interactions(file: File) -> None:
    """Write every read and rating as an importable CSV file."""
    from fairshelf.exports.plain_files import interaction_rows

    _export(file, interaction_rows, needs_model=False)


@app.command()
def ratings(file: File) -> None:
    """Write every book's debiased rating."""
    from fairshelf.exports.plain_files import rating_rows

    _export(file, lambda _, view: rating_rows(view), needs_model=True)


@app.command()
def recommendations(file: File, n: Annotated[int, typer.Option(min=1, max=100)] = 10) -> None:
    """Write every reader's recommendations, as for a newsletter."""
    from fairshelf.cli.common import load_settings
    from fairshelf.exports.recommendations import recommendation_rows
    from fairshelf.store.migrations import open_database

    settings = load_settings()
    _write(file, recommendation_rows(settings, open_database(settings), n))


def _export(file: Path, rows: "Callable[[Database, View], Rows]", needs_model: bool) -> None:
    from fairshelf.cli.common import load_settings
    from fairshelf.serving.state.follower import current_view
    from fairshelf.store.migrations import open_database

    settings = load_settings()
    database = open_database(settings)
    _write(file, rows(database, current_view(settings, database, needs_model)))


def _write(file: Path, rows: "Rows") -> None:
    from fairshelf.exports.csv_writer import write_sheet

    count = write_sheet(file, rows)
    print(f"Wrote {count:,} rows.", file=sys.stderr if str(file) == "-" else sys.stdout)
