"""The published models, and which of them is active."""

from typing import Any, NamedTuple

import sqlalchemy as sa

from fairshelf.common.errors import NotFoundError
from fairshelf.store.schema import models, state
from fairshelf.store.state import read_state


class ModelRow(NamedTuple):
    version: str
    created_at: int
    change: int
    """The number of the last data change that the model's training included."""
    checksum: str
    config: dict[str, Any]
    metrics: dict[str, Any] | None
    """None if the model's values were not finite. Such a model has no bundle."""
    rejection: str | None


_SELECT = sa.select(*models.c[ModelRow._fields])


def add(connection: sa.Connection, model: ModelRow) -> None:
    connection.execute(sa.insert(models), model._asdict())


def get(connection: sa.Connection, version: str) -> ModelRow:
    row = connection.execute(_SELECT.where(models.c.version == version)).first()
    if row is None:
        raise NotFoundError(f"There is no model {version!r}. `fairshelf models list` shows the versions.")
    return ModelRow(*row)


def newest_first(connection: sa.Connection) -> list[ModelRow]:
    return [ModelRow(*row) for row in connection.execute(_SELECT.order_by(models.c.created_at.desc()))]


def activate(connection: sa.Connection, version: str) -> None:
    get(connection, version)
    switch = sa.update(state).values(active_model=version, previous_model=state.c.active_model)
    connection.execute(switch.where(state.c.active_model.is_distinct_from(version)))


def prune(connection: sa.Connection, keep: int) -> list[str]:
    """Deletes all models but the `keep` newest, the active and the previous one. Returns the deleted versions."""
    current = read_state(connection)
    old = [row.version for row in newest_first(connection)[keep:]]
    old = [version for version in old if version not in (current.active_model, current.previous_model)]
    connection.execute(sa.delete(models).where(models.c.version.in_(old)))
    return old


def forget_missing(connection: sa.Connection) -> None:
    """Clears references to models that a restore lacked. The previous model replaces a missing active one."""
    current, kept = read_state(connection), {row.version for row in newest_first(connection)}
    active, previous, *_ = *filter(kept.__contains__, (current.active_model, current.previous_model)), None, None
    connection.execute(sa.update(state).values(active_model=active, previous_model=previous))
