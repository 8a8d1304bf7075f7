"""The liveness and readiness routes."""

from typing_extensions import TypedDict

from fairshelf.api.routing import Served, router
from fairshelf.common.keys import Access
from fairshelf.operations import status

for_anyone = router(Access.OPEN, "Health")


class Health(TypedDict):
    status: str
    model_version: str | None


@for_anyone.get("/health/live")
async def live(service: Served) -> Health:
    """Succeeds whenever the server process is responding."""
    loaded = service.live.view.loaded
    return {"status": "ok", "model_version": loaded.version if loaded else None}


@for_anyone.get("/health/ready")
async def ready(service: Served) -> Health:
    """Succeeds if the database accepts writes and, once a model has been activated, a model is loaded."""
    return {"status": "ok", "model_version": await status.check_ready(service)}
