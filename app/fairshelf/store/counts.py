"""Counts of the readers, interactions and ratings in the store, and its most recently changed readers."""

from typing import NamedTuple

import sqlalchemy as sa

from fairshelf.store.models import ModelRow
from fairshelf.store.schema import interactions, readers


class Counts(NamedTuple):
    readers: int
    interactions: int
    ratings: int
    ratings_since_training: int


def take(connection: sa.Connection, model: ModelRow | None) -> Counts:
    """Counts the store's rows. Ratings that arrived after `model` was created count as since training."""
    people = connection.execute(sa.select(sa.func.count(readers.c.user_id))).scalar_one()
    total, rated = connection.execute(sa.select(sa.func.count(), sa.func.count(interactions.c.rating))).one()
    newer = sa.select(sa.func.count(interactions.c.rating)).where(
        interactions.c.arrived_at > (model.created_at if model else 0)
    )
    return Counts(people, total, rated, connection.execute(newer).scalar_one())


def recent_readers(connection: sa.Connection, count: int) -> list[str]:
    query = sa.select(readers.c.user_id).where(readers.c.user_id.is_not(None)).order_by(readers.c.change.desc())
    return list(connection.scalars(query.limit(count)))
