"""Reading interactions as arrays, for one reader, for many or for all."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa

from fairshelf import clock
from fairshelf.store.schema import interactions, readers
from fairshelf_model.arrays import Floats
from fairshelf_model.library import Interactions

_READERS_AT_ONCE = 5000
_COLUMNS = [interactions.c[name] for name in ("book", "rating", "kind", "happened_at")]
_OF_KEYS = sa.select(interactions.c.reader, *_COLUMNS)
_OF_USER = (
    sa.select(interactions.c.reader, *_COLUMNS)
    .join_from(readers, interactions)
    .where(readers.c.user_id == sa.bindparam("user_id"))
)


class Reader(NamedTuple):
    key: int | None
    history: Interactions


def of_user(connection: sa.Connection, user_id: str) -> Reader:
    history = _ordered(_table(connection.execute(_OF_USER, {"user_id": user_id})))
    return Reader(int(history.readers[0]) if len(history) else None, history)


def of_readers(connection: sa.Connection, keys: Sequence[int]) -> Interactions:
    return _ordered(_table(connection.execute(_OF_KEYS.where(interactions.c.reader.in_(keys)))))


def of_everyone(connection: sa.Connection, reader_count: int) -> Interactions:
    """In pieces, since a row is several times larger as Python objects than in an array."""
    pieces = [
        _ordered(
            _table(
                connection.execute(_OF_KEYS.where(interactions.c.reader.between(first, first + _READERS_AT_ONCE - 1)))
            )
        )
        for first in range(0, reader_count + 1, _READERS_AT_ONCE)
    ]
    return Interactions.joined(pieces)


def _table(result: sa.CursorResult[Any]) -> Floats:
    """NULL becomes NaN."""
    with result:
        return np.array(result.cursor.fetchall(), np.float64).reshape(-1, 1 + len(_COLUMNS))


def _ordered(table: Floats) -> Interactions:
    reader_keys, books, stars, kinds, times = table.T
    order = np.lexsort((books, np.fmax(times, -np.inf), reader_keys))
    return Interactions(
        reader_keys[order].astype(np.int32),
        books[order].astype(np.int32),
        stars[order].astype(np.float32),
        kinds[order].astype(np.int8),
        times[order] / clock.SECOND,
    )
