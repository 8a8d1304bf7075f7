"""The `fairshelf duplicates` commands."""

from typing import Annotated

import typer

app = typer.Typer(help="Merge the editions of each work, or undo that.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def merge(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the groups, and change nothing.")] = False,
) -> None:
    """Merge the books that are plainly editions of one work."""
    from fairshelf.cli.common import load_settings
    from fairshelf.operations.duplicates import merge_sure_ones
    from fairshelf.serving.state.follower import current_view
    from fairshelf.store.migrations import open_database

    database = open_database(settings := load_settings())
    outcome = merge_sure_ones(database, current_view(settings, database, needs_model=False).catalogue, dry_run)
    for group in outcome["items"]:
        print(" = ".join(f"{book['book_id']} {book['title']!r}" for book in group["books"]))
    print(f"Groups {'that would be ' * dry_run}merged: {len(outcome['items']):,}.")
    print(f"Doubtful groups, which GET /admin/duplicates lists: {outcome['doubtful']:,}.")


@app.command()
def undo() -> None:
    """Undo the latest bulk merge."""
    from fairshelf.cli.common import load_settings
    from fairshelf.operations.duplicates import undo_merge
    from fairshelf.store.migrations import open_database

    print(f"Editions that went back to their earlier works: {undo_merge(open_database(load_settings())):,}.")
