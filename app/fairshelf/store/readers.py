"""Reads and writes readers' ids, keys and profiles."""

from collections.abc import Sequence

import numpy as np
import sqlalchemy as sa

from fairshelf.common import clock
from fairshelf.common.errors import NotFoundError
from fairshelf.domain.records import CLOCK_TOLERANCE, Profile
from fairshelf.store import sql
from fairshelf.store.schema import interactions, readers
from fairshelf.store.state import next_change
from fairshelf_model.arrays import Ints

AT_ONCE = 5000
"""How many readers' rows are read together: a row is several times larger as Python objects than in an array."""


def key_ranges(connection: sa.Connection) -> list[range]:
    """Splits all reader keys into ranges of `AT_ONCE`. There is always at least one range."""
    return [range(first, first + AT_ONCE) for first in range(0, sql.next_key(connection, readers) + 1, AT_ONCE)]


def keys_of(connection: sa.Connection, user_ids: Sequence[str]) -> dict[str, int]:
    return dict(sql.where_in(connection, sa.select(readers.c.user_id, readers.c.key), readers.c.user_id, user_ids))


def enrol(connection: sa.Connection, user_ids: Sequence[str]) -> dict[str, int]:
    """Returns the keys of these readers, adding any who are new."""
    keys = keys_of(connection, user_ids)
    if new_ids := [user_id for user_id in user_ids if user_id not in keys]:
        added = list(enumerate(new_ids, sql.next_key(connection, readers)))
        sql.load(connection, readers, ("key", "user_id", "change"), [(key, user_id, 0) for key, user_id in added])
        keys.update((user_id, key) for key, user_id in added)
    return keys


def set_profile(connection: sa.Connection, user_id: str, profile: Profile) -> None:
    key = enrol(connection, [user_id])[user_id]
    connection.execute(sa.update(readers).where(readers.c.key == key).values(profile=profile.model_dump_json()))


def get_profile(connection: sa.Connection, user_id: str) -> Profile:
    row = connection.execute(sa.select(readers.c.profile).where(readers.c.user_id == user_id)).first()
    if row is None:
        raise NotFoundError(f"There is no reader {user_id!r}. Ids must match exactly.")
    return Profile.model_validate_json(row.profile or "{}")


def erase(connection: sa.Connection, user_id: str) -> int:
    """Deletes a reader's id, profile and interactions, and returns the time to record for the erasure.

    An empty row remains, from which servers learn to remove the reader's votes.
    """
    now = latest = clock.now()
    if (key := keys_of(connection, [user_id]).get(user_id)) is not None:
        removal = sa.delete(interactions).where(interactions.c.reader == key).returning(interactions.c.happened_at)
        latest = max([now, *filter(None, connection.scalars(removal))])
        connection.execute(sa.update(readers).where(readers.c.key == key).values(user_id=None, profile=None))
        mark_changed(connection, [key])
    # An event that a fast clock dated in the future has still happened, so the erasure must cover it.
    return min(latest, now + round(CLOCK_TOLERANCE.total_seconds()) * clock.SECOND)


def mark_changed(connection: sa.Connection, keys: Sequence[int], by_interaction: bool = False) -> None:
    """Gives these readers a new change number, so that servers read them again."""
    change = next_change(connection, by_interaction)
    for batch in sql.batches(keys):
        connection.execute(sa.update(readers).where(readers.c.key.in_(batch)).values(change=change))


def changed_since(connection: sa.Connection, change: int) -> Ints:
    return np.sort(np.fromiter(connection.scalars(sa.select(readers.c.key).where(readers.c.change > change)), np.int32))
