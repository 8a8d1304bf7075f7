"""The `fairshelf migrate` command."""

from typing import Annotated

import typer

_FORGETTING = "Forgets who was erased, when the key to that is lost. An old file could then bring them back."


def migrate(forget_erasures: Annotated[bool, typer.Option("--forget-erasures", help=_FORGETTING)] = False) -> None:
    """Bring the database's schema up to date, for servers run with FAIRSHELF_MIGRATE=false."""
    from fairshelf.cli.common import load_settings
    from fairshelf.store.migrations import HEAD, open_database

    database = open_database(load_settings().model_copy(update={"migrate": True}))
    print(f"The database is at schema {HEAD}.")
    if forget_erasures:
        with database.write() as connection:
            print(f"{database.erasures.forget(connection):,} erasures were forgotten.")
