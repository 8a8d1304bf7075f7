"""The store's single state row, which holds the latest change number and the active model."""

from typing import NamedTuple

import sqlalchemy as sa

from fairshelf.common import clock
from fairshelf.store.schema import state


class State(NamedTuple):
    change: int
    active_model: str | None
    previous_model: str | None
    last_interaction_at: int | None
    has_catalogue: bool
    """If false, books are just their ids: lists may hold any book that was read, and a post may name a new one."""


_READ = sa.select(*(state.c[name] for name in State._fields))
_ADVANCE = sa.update(state).values(change=state.c.change + 1).returning(state.c.change)


def read_state(connection: sa.Connection) -> State:
    return State(*connection.execute(_READ).one())


def next_change(connection: sa.Connection, by_interaction: bool = False) -> int:
    """Increments the store's change number and returns it."""
    change: int = connection.execute(
        _ADVANCE, {"last_interaction_at": clock.now()} if by_interaction else {}
    ).scalar_one()
    return change
