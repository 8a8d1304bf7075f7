"""The routes for readers' interactions and profiles, and for exporting and erasing their data."""

import struct
from datetime import datetime
from typing import Annotated, Any

from fastapi import Body, Query
from pydantic import FailFast, Field
from typing_extensions import TypedDict

from fairshelf.api.bodies import BodyLimit
from fairshelf.api.routing import Served, router
from fairshelf.common import clock
from fairshelf.common.errors import InvalidError
from fairshelf.common.keys import Access
from fairshelf.domain.records import Id, Interaction, Profile, Record
from fairshelf.operations import readers
from fairshelf.serving.lists import cursors
from fairshelf_model.library import Kind

MOST_IN_BATCH = 10_000
_BATCH_BODY = BodyLimit(values=10 * MOST_IN_BATCH, fields=6 * MOST_IN_BATCH)
_PLACE = struct.Struct("<qq")

for_apps = router(Access.APP, "Readers")


class Recording(Record):
    keep_unknown: bool = Field(False, description="Keeps interactions with unknown books until the catalogue has them.")


class Paging(Record):
    n: int = Field(100, ge=1, le=1000)
    cursor: str | None = Field(None, max_length=100)


class ProfileBody(Profile):
    """A reader's profile. A profile returned by GET can be sent back unchanged."""

    user_id: Id | None = None


class Accepted(TypedDict):
    accepted: int


class HistoryItem(TypedDict):
    book_id: str
    kind: str
    rating: float | None
    timestamp: datetime | None
    rated_at: datetime | None
    received_at: datetime | None


class History(TypedDict):
    items: list[HistoryItem]
    next_cursor: str | None


class Holdings(TypedDict):
    user_id: str
    profile: dict[str, Any]
    interactions: list[HistoryItem]


@for_apps.post("/interactions")
async def record_interactions(
    service: Served,
    query: Annotated[Recording, Query()],
    body: Annotated[list[Interaction], Body(max_length=MOST_IN_BATCH), FailFast(), _BATCH_BODY],
) -> Accepted:
    """Stores all of the interactions, or none. It is safe to send the same ones again."""
    return {"accepted": await readers.record(service, body, query.keep_unknown)}


@for_apps.get("/users/{user_id}/interactions")
def list_interactions(service: Served, user_id: Id, query: Annotated[Paging, Query()]) -> History:
    """Lists the reader's interactions, newest first."""
    context = f"history {user_id!r}"
    after = _PLACE.unpack_from(cursors.decode(query.cursor, context, _PLACE.size)) if query.cursor else None
    entries = readers.history(service, user_id, query.n + 1, after)
    cursor = None
    if len(entries) > query.n:
        last = entries[query.n - 1]
        moment = clock.UNDATED if last.happened_at is None else last.happened_at
        cursor = cursors.encode(_PLACE.pack(moment, last.book), context)
    return {"items": [_item(entry) for entry in entries[: query.n]], "next_cursor": cursor}


@for_apps.get("/users/{user_id}/interactions/{book_id}")
def get_interactions_with_book(service: Served, user_id: Id, book_id: Id) -> History:
    """Lists the reader's interactions with any edition of the book."""
    return {"items": list(map(_item, readers.history_with_book(service, user_id, book_id))), "next_cursor": None}


@for_apps.delete("/users/{user_id}/interactions", status_code=204)
def clear_interactions(service: Served, user_id: Id) -> None:
    """Removes the whole history, and keeps the profile."""
    readers.remove_history(service, user_id, None)


@for_apps.delete("/users/{user_id}/interactions/{book_id}", status_code=204)
def remove_interaction(service: Served, user_id: Id, book_id: Id) -> None:
    """Removes the reader's interactions with any edition of the book."""
    readers.remove_history(service, user_id, book_id)


@for_apps.get("/users/{user_id}", response_model=ProfileBody)
async def get_profile(service: Served, user_id: Id) -> dict[str, Any]:
    return {"user_id": user_id} | (await readers.profile(service, user_id)).model_dump()


@for_apps.put("/users/{user_id}", response_model=ProfileBody)
def put_profile(service: Served, user_id: Id, body: ProfileBody) -> dict[str, Any]:
    """Replaces the profile. A stored birth year is kept unless `birth_year` is given; send null to clear it."""
    if body.user_id not in (None, user_id):
        raise InvalidError("The body's user_id differs from the path's.")
    profile = readers.set_profile(service, user_id, body.model_dump(exclude_unset=True, exclude={"user_id"}))
    return {"user_id": user_id} | profile.model_dump()


@for_apps.delete("/users/{user_id}", status_code=204)
def erase_reader(service: Served, user_id: Id) -> None:
    """Erases the profile and the history. Importing an old file does not bring them back."""
    readers.erase(service, user_id)


@for_apps.get("/users/{user_id}/export")
def export_reader(service: Served, user_id: Id) -> Holdings:
    """Returns all the data that is held on the reader."""
    profile, entries = readers.everything_held(service, user_id)
    return {"user_id": user_id, "profile": profile.model_dump(), "interactions": [_item(entry) for entry in entries]}


def _item(entry: readers.Entry) -> HistoryItem:
    return {
        "book_id": entry.book_id,
        "kind": Kind(entry.kind).name.lower(),
        "rating": entry.rating,
        "timestamp": clock.to_datetime(entry.happened_at),
        "rated_at": clock.to_datetime(entry.rated_at),
        "received_at": clock.to_datetime(entry.arrived_at),
    }
