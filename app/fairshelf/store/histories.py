"""Reads interactions as arrays, for one reader, for several or for all."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa

from fairshelf.common import clock
from fairshelf.common.clock import UNDATED
from fairshelf.domain.records import Profile
from fairshelf.store import sql
from fairshelf.store.database import Database
from fairshelf.store.readers import key_ranges
from fairshelf.store.schema import books, interactions, readers
from fairshelf_model.library import Interactions

_COLUMNS = [interactions.c[name] for name in ("reader", "book", "rating", "kind", "happened_at", "rated_at")]
_ROWS = sa.select(*_COLUMNS)
_PEOPLE = sa.select(readers.c.user_id, readers.c.key, readers.c.profile)
_OF_USER_IDS = _PEOPLE.where(readers.c.user_id.in_(sa.bindparam("user_ids")))
_IS_THE_USER = readers.c.user_id == sa.bindparam("user_id")
# One statement takes SQLite's read lock once. Its first row is the reader, and the rest are their interactions.
_OF_USER_ID = sa.union_all(
    sa.select(readers.c.key, readers.c.profile, *[sa.null()] * (len(_COLUMNS) - 2)).where(_IS_THE_USER),
    _ROWS.select_from(readers.join(interactions)).where(_IS_THE_USER),
)
_OF_KEYS = _ROWS.where(interactions.c.reader.in_(sa.bindparam("keys")))
_NO_PROFILE = Profile()


class Reader(NamedTuple):
    key: int | None
    history: Interactions
    profile: Profile = _NO_PROFILE


class Entry(NamedTuple):
    """One interaction in a reader's history, with its book's id."""

    book: int
    book_id: str
    kind: int
    rating: float | None
    happened_at: int | None
    rated_at: int | None
    arrived_at: int


def of_users(connection: sa.Connection, user_ids: Sequence[str]) -> list[Reader]:
    people = sql.raw_rows(connection.execute(_OF_USER_IDS, {"user_ids": user_ids}))
    found = dict(_as_readers(people, of_readers(connection, [key for _, key, _ in people])))
    return [found.get(user_id, NOBODY) for user_id in user_ids]


def of_local_user(database: Database, user_id: str) -> Reader:
    """Reads one reader's history and profile from SQLite, without the cost of the connection pool."""
    rows = database.local_rows(_OF_USER_ID, user_id, user_id)
    if not rows:
        return NOBODY
    key, profile = rows[0][:2]
    return Reader(key, _ordered(rows[1:]), _profile(profile))


def entries_of(
    connection: sa.Connection, user_id: str, count: int | None = None, after: tuple[int, int] | None = None
) -> list[Entry]:
    """Returns a page of a reader's history, newest first. `after` is the previous page's last time and book key."""
    place = sa.func.coalesce(interactions.c.happened_at, UNDATED), interactions.c.book
    query = sa.select(*(books.c.book_id if name == "book_id" else interactions.c[name] for name in Entry._fields))
    query = query.select_from(readers.join(interactions).join(books)).where(readers.c.user_id == user_id)
    if after:
        query = query.where(sa.tuple_(*place) < sa.tuple_(*(sa.literal(part, sa.BigInteger) for part in after)))
    return [Entry(*row) for row in connection.execute(query.order_by(*(part.desc() for part in place)).limit(count))]


def of_readers(connection: sa.Connection, keys: Sequence[int]) -> Interactions:
    return _ordered(sql.raw_rows(connection.execute(_OF_KEYS, {"keys": keys})))


def of_everyone(connection: sa.Connection) -> Interactions:
    return Interactions.joined([_of_range(connection, keys) for keys in key_ranges(connection)])


def readers_in(database: Database, keys: range) -> list[tuple[str, Reader]]:
    with database.snapshot() as connection:
        query = _PEOPLE.where(readers.c.key.between(keys[0], keys[-1]), readers.c.user_id.is_not(None))
        return _as_readers(sql.raw_rows(connection.execute(query.order_by(readers.c.key))), _of_range(connection, keys))


def _of_range(connection: sa.Connection, keys: range) -> Interactions:
    return _ordered(sql.raw_rows(connection.execute(_ROWS.where(interactions.c.reader.between(keys[0], keys[-1])))))


def _as_readers(people: Sequence[Any], theirs: Interactions) -> list[tuple[str, Reader]]:
    return [(user_id, Reader(key, theirs.of_reader(key), _profile(profile))) for user_id, key, profile in people]


def _profile(text: str | None) -> Profile:
    return Profile.model_validate_json(text) if text else _NO_PROFILE


def _ordered(rows: Sequence[Any]) -> Interactions:
    # NULL becomes NaN.
    table = np.fromiter(chain.from_iterable(rows), np.float64, len(rows) * len(_COLUMNS)).reshape(-1, len(_COLUMNS)).T
    table = table.take(np.lexsort((table[1], np.fmax(table[4], -np.inf), table[0])), 1)
    keys, times = table[:2].astype(np.int32), table[4:] / clock.SECOND
    return Interactions(keys[0], keys[1], table[2].astype(np.float32), table[3].astype(np.int8), times[0], times[1])


NOBODY = Reader(None, _ordered([]))
