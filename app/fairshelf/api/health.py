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
    """The process answers."""
    loaded = service.live.view.loaded
    return {"status": "ok", "model_version": loaded.version if loaded else None}


@for_anyone.get("/health/ready")
async def ready(service: Served) -> Health:
    """The database takes writes, and a model is loaded if one was ever trained."""
    return {"status": "ok", "model_version": await status.check_ready(service)}
