"""The one row that says how far the data has changed and which model is active."""

from typing import NamedTuple

import sqlalchemy as sa

from fairshelf.store.schema import state


class State(NamedTuple):
    change: int
    active_model: str | None
    previous_model: str | None


_READ = sa.select(state.c.change, state.c.active_model, state.c.previous_model)
_ADVANCE = sa.update(state).values(change=state.c.change + 1).returning(state.c.change)


def read_state(connection: sa.Connection) -> State:
    return State(*connection.execute(_READ).one())


def next_change(connection: sa.Connection) -> int:
    change: int = connection.execute(_ADVANCE).scalar_one()
    return change
