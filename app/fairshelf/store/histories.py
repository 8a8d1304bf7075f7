"""Reading interactions as arrays, for one reader, for many or for all."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa

from fairshelf import clock
from fairshelf.records import Profile
from fairshelf.store import sql
from fairshelf.store.database import Database
from fairshelf.store.interactions import UNDATED
from fairshelf.store.schema import books, interactions, readers
from fairshelf_model.library import Interactions

_READERS_AT_ONCE = 5000
_COLUMNS = [interactions.c[name] for name in ("reader", "book", "rating", "kind", "happened_at", "rated_at")]
_OF_KEYS = sa.select(*_COLUMNS)
_OF_USER = (
    sa.select(readers.c.key, readers.c.profile, *_COLUMNS)
    .outerjoin_from(readers, interactions)
    .where(readers.c.user_id == sa.bindparam("user_id"))
)
_NO_PROFILE = Profile()


class Reader(NamedTuple):
    key: int | None
    history: Interactions
    profile: Profile = _NO_PROFILE


class Entry(NamedTuple):
    book: int
    book_id: str
    kind: int
    rating: float | None
    happened_at: int | None
    rated_at: int | None
    arrived_at: int


def of_user(connection: sa.Connection, user_id: str) -> Reader:
    rows = sql.raw_rows(connection.execute(_OF_USER, {"user_id": user_id}))
    if not rows:
        return NOBODY
    key, profile, first = rows[0][:3]
    history = NOBODY.history if first is None else _ordered([row[2:] for row in rows])
    return Reader(key, history, _profile(profile))


def entries_of(
    connection: sa.Connection, user_id: str, count: int | None = None, after: tuple[int, int] | None = None
) -> list[Entry]:
    """Newest first. `after` is the time and the book of the last one already given."""
    place = sa.func.coalesce(interactions.c.happened_at, UNDATED), interactions.c.book
    query = sa.select(*(books.c.book_id if name == "book_id" else interactions.c[name] for name in Entry._fields))
    query = query.select_from(readers.join(interactions).join(books)).where(readers.c.user_id == user_id)
    if after:
        query = query.where(sa.tuple_(*place) < sa.tuple_(*(sa.literal(part, sa.BigInteger) for part in after)))
    return [Entry(*row) for row in connection.execute(query.order_by(*(part.desc() for part in place)).limit(count))]


def of_readers(connection: sa.Connection, keys: Sequence[int]) -> Interactions:
    return _ordered(sql.raw_rows(connection.execute(_OF_KEYS.where(interactions.c.reader.in_(keys)))))


def of_everyone(connection: sa.Connection, reader_count: int) -> Interactions:
    """In pieces, since a row is several times larger as Python objects than in an array."""
    pieces = [
        _ordered(
            sql.raw_rows(
                connection.execute(_OF_KEYS.where(interactions.c.reader.between(first, first + _READERS_AT_ONCE - 1)))
            )
        )
        for first in range(0, reader_count + 1, _READERS_AT_ONCE)
    ]
    return Interactions.joined(pieces)


def each_reader(database: Database) -> Iterator[tuple[str, Reader]]:
    """A few thousand at a time, each lot as it then stands."""
    with database.read() as connection:
        count = sql.next_key(connection, readers)
    for first in range(0, count, _READERS_AT_ONCE):
        keys = range(first, first + _READERS_AT_ONCE)
        with database.snapshot() as connection:
            query = sa.select(readers.c.key, readers.c.user_id, readers.c.profile).where(readers.c.user_id.is_not(None))
            people, everything = (
                sorted(sql.where_in(connection, query, readers.c.key, keys)),
                of_readers(connection, keys),
            )
        for key, user_id, profile in people:
            yield user_id, Reader(key, everything.of_reader(key), _profile(profile))


def _profile(text: str | None) -> Profile:
    return Profile.model_validate_json(text) if text else _NO_PROFILE


def _ordered(rows: Sequence[Any]) -> Interactions:
    # NULL becomes NaN.
    table = np.array(rows, np.float64).reshape(-1, len(_COLUMNS))
    reader_keys, book_keys, stars, kinds, times, rated = table[
        np.lexsort((table[:, 1], np.fmax(table[:, 4], -np.inf), table[:, 0]))
    ].T
    return Interactions(
        reader_keys.astype(np.int32),
        book_keys.astype(np.int32),
        stars.astype(np.float32),
        kinds.astype(np.int8),
        times / clock.SECOND,
        rated / clock.SECOND,
    )


NOBODY = Reader(None, _ordered([]))
