"""Readers' rows."""

from collections.abc import Sequence

import numpy as np
import sqlalchemy as sa

from fairshelf.store import sql
from fairshelf.store.schema import readers
from fairshelf.store.state import next_change
from fairshelf_model.arrays import Ints


def keys_of(connection: sa.Connection, user_ids: Sequence[str]) -> dict[str, int]:
    query = sa.select(readers.c.user_id, readers.c.key)
    found = (connection.execute(query.where(readers.c.user_id.in_(batch))) for batch in sql.batches(user_ids))
    return {user_id: key for batch in found for user_id, key in batch}


def enrol(connection: sa.Connection, user_ids: Sequence[str]) -> dict[str, int]:
    """Keys for these readers, new ones included."""
    keys = keys_of(connection, user_ids)
    if new_ids := [user_id for user_id in user_ids if user_id not in keys]:
        added = list(enumerate(new_ids, sql.next_key(connection, readers)))
        connection.execute(
            sa.insert(readers), [{"key": key, "user_id": user_id, "change": 0} for key, user_id in added]
        )
        keys.update((user_id, key) for key, user_id in added)
    return keys


def mark_changed(connection: sa.Connection, keys: Sequence[int]) -> None:
    change = next_change(connection)
    for batch in sql.batches(keys):
        connection.execute(sa.update(readers).where(readers.c.key.in_(batch)).values(change=change))


def changed_since(connection: sa.Connection, change: int) -> Ints:
    return np.sort(np.fromiter(connection.scalars(sa.select(readers.c.key).where(readers.c.change > change)), np.int32))
