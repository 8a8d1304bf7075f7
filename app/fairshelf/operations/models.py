"""Lists the published models, and chooses the one that is served."""

from typing import TYPE_CHECKING

from fairshelf.common.errors import ConflictError
from fairshelf.store import models
from fairshelf.store.database import Database
from fairshelf.store.models import ModelRow as ModelRow
from fairshelf.store.state import State, read_state

# These load Numba and SciPy, which would double the time that `fairshelf models list` takes.
if TYPE_CHECKING:
    from fairshelf.bundles.repository import Bundles
    from fairshelf.serving.service import Service


def newest_first(database: Database) -> tuple[State, list[ModelRow]]:
    """Returns the store's state, which names the active and previous models, and all the models, newest first."""
    with database.snapshot() as connection:
        return read_state(connection), models.newest_first(connection)


def activate(database: Database, bundles: "Bundles", version: str | None) -> ModelRow:
    """Activates a version, or the previously active model if `version` is None. Refuses a bundle that can't load."""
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


def activate_and_serve(service: "Service", version: str | None) -> ModelRow:
    """Activates a version and loads it in this process before returning. Other processes follow within moments."""
    row = activate(service.database, service.bundles, version)
    service.live.follow_model()
    return row
