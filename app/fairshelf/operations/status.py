"""Reports the state of the store and the model, for health checks, metrics and the console's overview."""

from typing import NamedTuple

from fairshelf.serving.service import Service
from fairshelf.store import counts, jobs, models
from fairshelf.store.models import ModelRow
from fairshelf.store.state import read_state


class Activity(NamedTuple):
    trained_at: int | None
    last_interaction_at: int | None
    ended_jobs: list[tuple[str, str, int]]
    """The number of ended jobs of each kind and status."""


async def check_ready(service: Service) -> str | None:
    """Raises if the server is not ready. Returns the served model's version, or None if no model is active."""
    await service.check_writable()
    state = await service.read(read_state)
    return service.live.view.model.version if state.active_model else None


def activity(service: Service) -> Activity:
    with service.database.read() as connection:
        state = read_state(connection)
        trained_at = models.get(connection, state.active_model).created_at if state.active_model else None
        return Activity(trained_at, state.last_interaction_at, jobs.count_by_status(connection))


def overview(service: Service) -> tuple[ModelRow | None, counts.Counts]:
    """Returns the active model and the store's counts, and makes sure that this process serves that model."""
    with service.database.snapshot() as connection:
        active = read_state(connection).active_model
        model = models.get(connection, active) if active else None
        size = counts.take(connection, model)
    service.live.follow_model()
    return model, size
