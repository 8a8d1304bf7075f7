"""The `fairshelf import` commands."""

import gc
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from fairshelf.common.errors import InvalidError, explain

if TYPE_CHECKING:
    from fairshelf.imports.options import ImportOptions
    from fairshelf.imports.summary import Summary

app = typer.Typer(help="Read a file into the store.", no_args_is_help=True, rich_markup_mode=None)


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


File = Annotated[
    Path, typer.Argument(metavar="FILE", help="CSV, TSV, xlsx, Parquet, JSON Lines or MARC; - is standard input.")
]
Column = Annotated[
    list[str] | None, _option("FIELD=HEADING", "Maps a heading that isn't known; FIELD=- leaves a field out.")
]
Columns = Annotated[str | None, _option("A,B,C", "Names the columns of a file with no header.")]
Encoding = Annotated[str | None, _option("NAME", "Such as cp1251, where it was guessed wrongly.")]
Sheet = Annotated[str | None, _option("NAME", "The sheet of a workbook that has several.")]
Dates = Annotated[Literal["day-first", "month-first"] | None, typer.Option(help="For dates such as 01/02/2024.")]
Skip = Annotated[Path | None, _option("FILE", "Takes the good rows, and writes the bad ones here.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Reports, and changes nothing.")]
Force = Annotated[bool, typer.Option("--force", help="Goes ahead with what looks like a mix-up.")]


@app.command()
def books(
    file: File,
    column: Column = None,
    columns: Columns = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    marc_id: Annotated[str, _option("FIELD", "Where a MARC record has its id: 001, isbn, or such as 907a.")] = "001",
    age_by: Annotated[
        list[str] | None, _option("NAME=AGES", "Ages for a genre or tag, such as picture-book=2-6.")
    ] = None,
    sync: Annotated[bool, typer.Option("--sync", help="Also hides the books that the file lacks.")] = False,
    force: Force = False,
    skip_bad_rows: Skip = None,
    dry_run: DryRun = False,
) -> None:
    """Add or update books."""
    _import("books", **locals())


@app.command()
def interactions(
    file: File,
    column: Column = None,
    columns: Columns = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    scale: Annotated[
        str | None, _option("LOW-HIGH", "Such as 1-10. A 0 below the scale is a read with no rating.")
    ] = None,
    dates: Dates = None,
    anonymous: Annotated[
        list[str] | None, _option("ID", "A patron whose loans count for popularity only, from now on.")
    ] = None,
    not_anonymous: Annotated[list[str] | None, _option("ID", "A patron who is a reader after all.")] = None,
    sync: Annotated[
        bool, typer.Option("--sync", help="Also removes imported interactions that the file lacks.")
    ] = False,
    force: Force = False,
    skip_bad_rows: Skip = None,
    dry_run: DryRun = False,
) -> None:
    """Add reads, loans and ratings."""
    _import("interactions", **locals())


@app.command()
def graph(
    file: File,
    column: Column = None,
    columns: Columns = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    skip_bad_rows: Skip = None,
    dry_run: DryRun = False,
) -> None:
    """Add knowledge-graph triples: head, relation, tail, with a book written as book:ID."""
    _import("graph", **locals())


@app.command()
def shelf(
    file: File,
    user: Annotated[str, _option("ID", "The reader whose export it is.")],
    add_missing: Annotated[bool, typer.Option("--add-missing", help="Adds unmatched books to the catalogue.")] = False,
    encoding: Encoding = None,
    dates: Dates = None,
    skip_bad_rows: Skip = None,
    dry_run: DryRun = False,
) -> None:
    """Add one reader's export from Goodreads or StoryGraph."""
    from pydantic import TypeAdapter, ValidationError

    from fairshelf.cli.common import load_settings
    from fairshelf.domain.records import Id
    from fairshelf.operations.shelves import import_shelf
    from fairshelf.serving.state.follower import current_view
    from fairshelf.store.migrations import open_database

    try:
        TypeAdapter(Id).validate_python(user)
    except ValidationError as error:
        raise InvalidError(f"--user: {explain(error.errors()[0])}") from None
    options = _import_options(file, skip_bad_rows, encoding=encoding, dates=dates, dry_run=dry_run)
    settings = load_settings()
    database = open_database(settings)
    catalogue = current_view(settings, database, needs_model=False).catalogue
    _report(import_shelf(database, catalogue, user, _content(file), options, add_missing)[0], skip_bad_rows)


@app.command()
def store(folder: Path) -> None:
    """Restore what `fairshelf export store` wrote, into an empty store."""
    from fairshelf.bundles.repository import Bundles
    from fairshelf.cli.common import load_settings, progress_bar
    from fairshelf.exports.backup import import_store
    from fairshelf.store.migrations import open_database

    settings = load_settings()
    with progress_bar("Reading") as progress:
        counts, left_out = import_store(open_database(settings), Bundles(settings), folder, progress)
    print(f"Restored {counts['books']:,} books and {counts['interactions']:,} interactions.", *left_out, sep="\n")


def _import(
    kind: Literal["books", "interactions", "graph"], file: Path, skip_bad_rows: Path | None, **given: Any
) -> None:
    from fairshelf.cli.common import load_settings, progress_bar
    from fairshelf.common.subprocesses import exit_on_sigterm
    from fairshelf.imports.importers import IMPORTERS
    from fairshelf.jobs.heartbeat import run_here
    from fairshelf.store.migrations import open_database

    # An import makes millions of rows and no reference cycles, and garbage collection would take a third of its time.
    gc.disable()
    exit_on_sigterm()
    options, content = _import_options(file, skip_bad_rows, **given), _content(file)
    database = open_database(load_settings())
    with progress_bar("Reading") as progress, run_here(database, "import", {"what": kind}, progress) as job:
        summary = IMPORTERS[kind](database, content, options, job)
        job.result = summary.as_json()
    _report(summary, skip_bad_rows)


def _import_options(file: Path, skip_bad_rows: Path | None, **given: Any) -> "ImportOptions":
    from pydantic import ValidationError

    from fairshelf.imports.options import ImportOptions

    if skip_bad_rows and (skip_bad_rows.resolve() == file.resolve() or not skip_bad_rows.parent.is_dir()):
        raise InvalidError("--skip-bad-rows needs a file of its own, in a folder that exists.")
    try:
        return ImportOptions(
            skip_bad_rows=bool(skip_bad_rows), **{name: value for name, value in given.items() if value is not None}
        )
    except ValidationError as error:
        cause = error.errors()[0]
        raise InvalidError(explain({**cause, "loc": [f"--{cause['loc'][0]}".replace("_", "-")]})) from None


def _content(file: Path) -> bytes:
    return sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes()


def _report(summary: "Summary", rejects: Path | None) -> None:
    from fairshelf.exports.csv_writer import write_sheet

    print(*summary.lines(), sep="\n")
    if rejects and summary.refused_rows:
        write_sheet(rejects, summary.refused_rows)
        print(f"The refused rows are in {rejects}.")
