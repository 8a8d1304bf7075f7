from typing import Annotated

from fastapi import Query
from pydantic import Field

from fairshelf.api.routing import Served, router
from fairshelf.keys import Access
from fairshelf.records import Id, Record
from fairshelf.serving import lists
from fairshelf.store import histories

for_apps = router(Access.APP, "Lists")


class ListQuery(Record):
    n: int = Field(10, ge=1, le=100)


@for_apps.get("/recommend/{user_id}")
async def recommend(service: Served, user_id: Id, query: Annotated[ListQuery, Query()]) -> lists.Recommendations:
    """The books that this reader should have next. An unknown reader gets popular ones."""
    reader = await service.read(histories.of_user, user_id)
    return lists.recommend(service.live.view, user_id, reader, query.n)
