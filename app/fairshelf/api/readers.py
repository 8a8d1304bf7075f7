from typing import Annotated

from fastapi import Body
from typing_extensions import TypedDict

from fairshelf.api.routing import Served, router
from fairshelf.keys import Access
from fairshelf.records import Interaction
from fairshelf.store import interactions

MOST_IN_BATCH = 10_000

for_apps = router(Access.APP, "Readers")


class Accepted(TypedDict):
    accepted: int


@for_apps.post("/interactions")
def record_interactions(
    service: Served, body: Annotated[list[Interaction], Body(max_length=MOST_IN_BATCH)]
) -> Accepted:
    """Stores all of them or none. Sending the same again does no harm."""
    with service.database.write() as connection:
        interactions.record(connection, body)
    return {"accepted": len(body)}
