from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from fairshelf.files.summary import Summary

app = typer.Typer(help="Read a file into the store.", no_args_is_help=True, rich_markup_mode=None)

File = Annotated[Path, typer.Argument(metavar="FILE", help="CSV, which may be gzipped.")]


@app.command()
def books(file: File) -> None:
    """Add or update books: book_id, and any of title, authors, series, genres and more."""
    from fairshelf.files.books import import_books

    _run(import_books, file)


@app.command()
def interactions(file: File) -> None:
    """Add reads and ratings: user_id, book_id, and any of rating, kind, timestamp."""
    from fairshelf.files.interactions import import_interactions

    _run(import_interactions, file)


@app.command()
def graph(file: File) -> None:
    """Add knowledge-graph triples: head, relation, tail, with a book written as book:ID."""
    from fairshelf.files.graph import import_graph

    _run(import_graph, file)


def _run(importer: Callable[..., "Summary"], file: Path) -> None:
    from fairshelf.cli.common import load_settings, progress_bar
    from fairshelf.jobs.running import run_here
    from fairshelf.store.migrations import open_database

    database = open_database(load_settings())
    with progress_bar("Reading") as progress, run_here(database, "import", {"file": file.name}, progress) as job:
        summary = importer(database, file, job.report)
    print(*summary.lines(), sep="\n")
