"""The `fairshelf models` commands."""

import typer

app = typer.Typer(help="List trained models, or go back to one.", no_args_is_help=True, rich_markup_mode=None)


@app.command("list")
def list_models() -> None:
    """Show each version, newest first."""
    from fairshelf.cli.common import load_settings
    from fairshelf.operations import models
    from fairshelf.store.migrations import open_database

    state, rows = models.newest_first(open_database(load_settings()))
    active = state.active_model
    for row in rows:
        recall = row.metrics and row.metrics["ranking"]["recall"]
        quality = row.rejection or ("too small to validate" if recall is None else f"recall@20 {recall:.3f}")
        print(
            f"{row.version}  {'active' if row.version == active else 'rejected' if row.rejection else '':8}  {quality}"
        )
    if not rows:
        print("No model has been trained yet. Run `fairshelf train`.")


@app.command()
def activate(version: str) -> None:
    """Make this version the one that servers answer with."""
    _activate(version)


@app.command()
def rollback() -> None:
    """Go back to the model that was active before this one."""
    _activate(None)


def _activate(version: str | None) -> None:
    from fairshelf.bundles.repository import Bundles
    from fairshelf.cli.common import load_settings
    from fairshelf.operations import models
    from fairshelf.store.migrations import open_database

    settings = load_settings()
    print(f"Model {models.activate(open_database(settings), Bundles(settings), version).version} is active.")
