def migrate() -> None:
    """Bring the database's schema up to date, for servers run with FAIRSHELF_MIGRATE=false."""
    from fairshelf.cli.common import load_settings
    from fairshelf.store.migrations import HEAD, open_database

    open_database(load_settings().model_copy(update={"migrate": True}))
    print(f"The database is at schema {HEAD}.")
