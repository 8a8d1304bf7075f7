"""What a server process holds."""

import asyncio
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

import sqlalchemy as sa

from fairshelf.bundles import Bundles
from fairshelf.keys import Keys
from fairshelf.serving.live import Live
from fairshelf.settings import Settings
from fairshelf.store.migrations import open_database

P = ParamSpec("P")
T = TypeVar("T")


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.keys = Keys(settings)
        self.database = open_database(settings)
        self.bundles = Bundles(settings)
        self.live = Live(self.database, self.bundles)

    async def read(self, query: Callable[Concatenate[sa.Connection, P], T], *args: P.args, **options: P.kwargs) -> T:
        """A short read of SQLite is quicker than a thread hop; one across a network must not block the loop."""

        def run() -> T:
            with self.database.read() as connection:
                return query(connection, *args, **options)

        return run() if self.database.is_local else await asyncio.to_thread(run)
