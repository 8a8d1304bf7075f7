"""Listing the published models, and choosing the one that is served."""

from fairshelf.bundles.repository import Bundles
from fairshelf.common.errors import ConflictError
from fairshelf.serving.service import Service
from fairshelf.store import models
from fairshelf.store.database import Database
from fairshelf.store.models import ModelRow as ModelRow
from fairshelf.store.state import State, read_state


def newest_first(database: Database) -> tuple[State, list[ModelRow]]:
    """Also gives the state, which names the active and the previous model."""
    with database.snapshot() as connection:
        return read_state(connection), models.newest_first(connection)


def activate(database: Database, bundles: Bundles, version: str | None) -> ModelRow:
    """None means the model that was active before this one. A bundle that can't be served is refused."""
    with database.read() as connection:
        if (version := version or read_state(connection).previous_model) is None:
            raise ConflictError("There is no earlier model to go back to.")
        row = models.get(connection, version)
    if row.metrics is None:
        raise ConflictError(f"Model {version} can't be used. {row.rejection}")
    bundles.open(row)
    with database.write() as connection:
        models.activate(connection, version)
    return row


def activate_and_serve(service: Service, version: str | None) -> ModelRow:
    """This worker serves it by the time that the call returns, and the others within moments."""
    row = activate(service.database, service.bundles, version)
    service.live.follow_model()
    return row
