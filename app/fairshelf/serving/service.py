"""The state that one server process shares between its requests."""

import asyncio
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Concatenate, ParamSpec, TypeVar

import sqlalchemy as sa

from fairshelf.bundles.repository import Bundles
from fairshelf.common.errors import FairshelfError, InvalidError, UnavailableError
from fairshelf.common.keys import Access, Keys
from fairshelf.common.settings import Settings
from fairshelf.serving.batcher import Batcher, take_turns
from fairshelf.serving.state.follower import StoreFollower
from fairshelf.serving.state.view import View
from fairshelf.store import histories, interactions
from fairshelf.store.database import SECONDS_FOR_REQUESTS
from fairshelf.store.histories import NOBODY, Reader
from fairshelf.store.log_clearing import LogClearer
from fairshelf.store.migrations import open_database

P = ParamSpec("P")
T = TypeVar("T")


class Service:
    """Holds a server process's settings, keys, database, bundles and current view."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.keys = Keys(settings)
        self.database = open_database(settings, SECONDS_FOR_REQUESTS)
        self.log = LogClearer(self.database)
        self.bundles = Bundles(settings)
        self.live = StoreFollower(self.database, self.bundles)
        self.record = Batcher(self._record)
        """Stores posted interactions. Concurrent posts share one commit, and none returns before it is durable."""
        self._check_writable = Batcher(self._writable)
        self._remote_reader = Batcher(self._readers)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Follows the store while the block runs, and closes the database afterwards."""
        # A crash may have come between an erasure and the clearing of SQLite's write-ahead log.
        self.log.clear()
        self._share_erasure_key()
        with self.live.following():
            yield
        self.log.stop()
        self.database.close()

    async def reader(self, user_id: str | None) -> Reader:
        """Loads a reader's profile and history, and makes sure that the view has all of their books."""
        if user_id is None:
            return NOBODY
        if self.database.is_local:
            await take_turns()
            reader = histories.of_local_user(self.database, user_id)
            await take_turns()
        else:
            reader = await self._remote_reader(user_id)
        books = reader.history.books
        if len(books) and books[books.argmax()] >= len(self.live.view.catalogue.books):
            # The history has a book that another process added a moment ago.
            await asyncio.to_thread(self.live.follow_data)
        return reader

    def view_for(self, access: Access) -> View:
        """Returns the current view, which for the public key hides the scores of books with very few ratings."""
        return self.live.view.public if access == Access.PUBLIC else self.live.view

    async def check_writable(self) -> None:
        """Raises unless the database accepts writes.

        Concurrent calls share one check, so that they can't use up the threads while the write lock is stuck.
        """
        await self._check_writable(None)

    @contextmanager
    def editing(self) -> Iterator[sa.Connection]:
        """Opens a write transaction, and refreshes this process's view once it commits.

        The next response from this process reflects the write. Other server processes follow within moments.
        """
        with self.database.write() as connection:
            yield connection
        self.refresh()

    def refresh(self) -> None:
        """Brings this process's view up to date after a write, which stands even if the store has since gone away."""
        with suppress(UnavailableError):
            self.live.follow_data()

    async def read(self, query: Callable[Concatenate[sa.Connection, P], T], *args: P.args, **options: P.kwargs) -> T:
        """Runs a short query in a thread so as not to block the loop, or inline on SQLite, where that is quicker."""

        def run() -> T:
            with self.database.read() as connection:
                return query(connection, *args, **options)

        return run() if self.database.is_local else await asyncio.to_thread(run)

    def _share_erasure_key(self) -> None:
        """Stores the erasure key encrypted under the current admin key, which may have been replaced."""
        try:
            with self.database.read() as connection:
                if self.database.erasures.is_shared(connection):
                    return
            with self.database.write() as connection:
                self.database.erasures.share(connection)
        except FairshelfError as error:
            logging.getLogger(__name__).warning("%s", error)

    def _writable(self, checks: Sequence[None]) -> Sequence[None]:
        self.database.check_writable()
        return checks

    def _readers(self, user_ids: Sequence[str]) -> list[Reader]:
        with self.database.read() as connection:
            return histories.of_users(connection, user_ids)

    def _record(self, posts: Sequence[interactions.Post]) -> list[int | InvalidError]:
        with self.database.write() as connection:
            return interactions.record(connection, self.database.erasures, posts)
