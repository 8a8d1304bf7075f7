"""The routes that find duplicate works, and merge them in bulk."""

from typing import Annotated

from fastapi import Query
from pydantic import Field
from typing_extensions import TypedDict

from fairshelf.api.ratings import Count
from fairshelf.api.routing import Served, router
from fairshelf.common.keys import Access
from fairshelf.domain.records import Record
from fairshelf.operations import duplicates

for_admins = router(Access.ADMIN, "Catalogue")


class Paging(Count):
    cursor: str | None = Field(None, max_length=100, description="The `next_cursor` of the page before.")


class Rehearsal(Record):
    dry_run: bool = Field(False, description="Says what would be merged, and changes nothing.")


class Undone(TypedDict):
    editions: Annotated[int, Field(description="How many editions went back to their earlier works.")]


@for_admins.get("/admin/duplicates")
def list_duplicates(service: Served, query: Annotated[Paging, Query()]) -> duplicates.GroupPage:
    """Lists groups of works that share an ISBN, or a title and first author."""
    return duplicates.page(service.live.view.catalogue, query.n, query.cursor)


@for_admins.post("/admin/duplicates/merge")
def merge_duplicates(service: Served, query: Annotated[Rehearsal, Query()]) -> duplicates.BulkMerge:
    """Merges every group that has no `doubt`."""
    service.live.follow_data()
    outcome = duplicates.merge_sure_ones(service.database, service.live.view.catalogue, query.dry_run)
    service.refresh()
    return outcome


@for_admins.post("/admin/duplicates/undo")
def undo_merge(service: Served) -> Undone:
    """Undoes the latest bulk merge. Called again, it undoes the one before."""
    editions = duplicates.undo_merge(service.database)
    service.refresh()
    return {"editions": editions}
