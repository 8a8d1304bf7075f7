"""Exports recommendations for every reader, using a process per core. Each process runs this file as a module."""

import os
from contextlib import ExitStack

from fairshelf.common.errors import FairshelfError
from fairshelf.common.settings import Settings
from fairshelf.common.subprocesses import receive_work, spawn, tell_parent
from fairshelf.exports.csv_writer import Rows, joined
from fairshelf.store import readers
from fairshelf.store.database import Database

_MOST_PROCESSES = 8
"""Processes are limited because each holds its own copy of the catalogue."""


def recommendation_rows(settings: Settings, database: Database, count: int) -> Rows:
    """Yields a header, then the books that `/recommend` would give each reader, with their profile applied."""
    with database.read() as connection:
        ranges = readers.key_ranges(connection)
    processes = min(os.cpu_count() or 1, _MOST_PROCESSES, len(ranges))
    with ExitStack() as stack:
        children = [stack.enter_context(spawn(__name__)) for _ in range(processes)]
        for number, child in enumerate(children):
            child.send((settings, ranges[number::processes], count))
        for number in range(len(ranges)):
            child = children[number % processes]
            rows = next(child.messages(), None)
            if rows is None:
                raise FairshelfError(f"The process that makes lists {child.ending()}.")
            if isinstance(rows, FairshelfError):
                raise rows
            if not number:
                yield ["user_id", "rank", "book_id", "title", "authors"]
            yield from rows


def _make_lists(settings: Settings, ranges: list[range], count: int) -> None:
    from fairshelf.serving.lists import lists
    from fairshelf.serving.lists.filters import ListOptions
    from fairshelf.serving.state.follower import current_view
    from fairshelf.store import histories

    database, options = Database(settings), ListOptions(n=count)
    view = current_view(settings, database, needs_model=True)
    for keys in ranges:
        rows = [
            (user_id, rank, item["book_id"], item["title"], joined(item["authors"]))
            for user_id, reader in histories.readers_in(database, keys)
            for rank, item in enumerate(lists.recommend(view, user_id, reader, options).page()["items"], 1)
        ]
        tell_parent(rows)


if __name__ == "__main__":
    try:
        _make_lists(*receive_work())
    except FairshelfError as error:
        tell_parent(error)
