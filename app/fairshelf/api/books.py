from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import Body, Query
from pydantic import FailFast, Field
from typing_extensions import TypedDict

from fairshelf.api.bodies import BodyLimit
from fairshelf.api.ratings import Count
from fairshelf.api.routing import Served, router
from fairshelf.errors import InvalidError
from fairshelf.keys import Access
from fairshelf.records import BookFields, BookId, BookRecord, Id, Record
from fairshelf.serving.duplicates import Group, likely_duplicates
from fairshelf.store import books, editions
from fairshelf.store.books import Outcome

MOST_IN_BATCH = 1000

public = router(Access.PUBLIC, "Catalogue")
for_admins = router(Access.ADMIN, "Catalogue")

Batch = Annotated[
    list[BookRecord],
    Body(max_length=MOST_IN_BATCH),
    FailFast(),
    BodyLimit(values=1000 * MOST_IN_BATCH, fields=25 * MOST_IN_BATCH),
]


class BookAnswer(BookRecord):
    editions: list[str] = Field(description="All the editions of its work, the lead first.")


class BookBody(BookFields):
    """A book as GET gave it can be sent back."""

    book_id: Id | None = None
    editions: list[Id] = Field([], fail_fast=True, description="Ignored: merge and split change this.")


class Deletion(Record):
    with_interactions: bool = Field(False, description="Also deletes every read and rating of the book.")


class Deletions(Deletion):
    book_id: list[Id] = Field(max_length=MOST_IN_BATCH)


class Merge(Record):
    editions: list[Id] = Field(min_length=1, max_length=MOST_IN_BATCH, fail_fast=True)


class Duplicates(TypedDict):
    items: list[Group]


@public.get("/books/{book_id}", response_model=BookAnswer)
async def get_book(service: Served, book_id: Id) -> dict[str, Any]:
    """By its id, or by any spelling of its ISBN."""
    return await service.read(_answer, book_id)


@for_admins.put("/books/{book_id}", response_model=BookAnswer)
def put_book(service: Served, book_id: BookId, body: BookBody) -> dict[str, Any]:
    """Adds or replaces the book with exactly this id. A hidden book stays hidden unless `hidden` is given."""
    with service.editing() as connection:
        books.describe(connection, {book_id: _fields(body, book_id, whole=True)})
        editions.join_early_isbns(connection, editions.early_isbns(connection, [book_id]))
        return _answer(connection, book_id)


@for_admins.patch("/books/{book_id}", response_model=BookAnswer)
def patch_book(service: Served, book_id: Id, body: BookBody) -> dict[str, Any]:
    """Changes the given fields, such as `hidden`."""
    with service.editing() as connection:
        own_id = books.get(connection, book_id).book_id
        books.edit(connection, {own_id: _fields(body, own_id, whole=False)})
        editions.join_early_isbns(connection, editions.early_isbns(connection, [own_id]))
        return _answer(connection, own_id)


@for_admins.delete("/books/{book_id}", status_code=204)
def delete_book(service: Served, book_id: Id, query: Annotated[Deletion, Query()]) -> None:
    with service.editing() as connection:
        editions.delete(connection, [book_id], query.with_interactions)


@for_admins.put("/books")
def put_books(service: Served, body: Batch) -> Outcome:
    """Adds or replaces all of these, or none."""
    with service.editing() as connection:
        outcome = books.describe(connection, _by_id(body, whole=True))
        editions.join_early_isbns(connection, editions.early_isbns(connection, [book.book_id for book in body]))
        books.declare_catalogue_if_most_are_described(connection)
        return outcome


@for_admins.patch("/books")
def patch_books(service: Served, body: Batch) -> Outcome:
    """Changes all of these, or none."""
    with service.editing() as connection:
        changes = {
            books.get(connection, book_id).book_id: fields for book_id, fields in _by_id(body, whole=False).items()
        }
        outcome = books.edit(connection, changes)
        editions.join_early_isbns(connection, editions.early_isbns(connection, list(changes)))
        return outcome


@for_admins.delete("/books", status_code=204)
def delete_books(service: Served, query: Annotated[Deletions, Query()]) -> None:
    with service.editing() as connection:
        editions.delete(connection, query.book_id, query.with_interactions)


@for_admins.post("/books/{book_id}/merge", response_model=BookAnswer)
def merge_editions(service: Served, book_id: Id, body: Merge) -> dict[str, Any]:
    """Makes these editions of this book's work. Splitting undoes it, with nothing lost."""
    with service.editing() as connection:
        editions.merge(connection, book_id, body.editions)
        return _answer(connection, book_id)


@for_admins.post("/books/{book_id}/split", response_model=BookAnswer)
def split_edition(service: Served, book_id: Id) -> dict[str, Any]:
    """Makes this edition a work of its own again."""
    with service.editing() as connection:
        editions.split(connection, book_id)
        return _answer(connection, book_id)


@for_admins.get("/admin/duplicates")
def list_duplicates(service: Served, query: Annotated[Count, Query()]) -> Duplicates:
    """Works that share an ISBN, or a title and first author."""
    return {"items": likely_duplicates(service.live.view.catalogue, query.n)}


def _answer(connection: sa.Connection, book_id: str) -> dict[str, Any]:
    book = books.get(connection, book_id)
    group = sorted(books.editions_of(connection, [book.work]), key=lambda edition: edition.key != book.work)
    return books.fields_of(book) | {
        "editions": [edition.book_id for edition in group if edition.status != books.Status.JOINED]
    }


def _fields(body: BookBody | BookRecord, book_id: str, whole: bool) -> dict[str, Any]:
    if body.book_id not in (None, book_id):
        raise InvalidError("The body's book_id differs from the path's. A book's id can't be changed.")
    names = body.model_fields_set | (BookFields.model_fields.keys() - {"hidden"} if whole else set())
    return body.model_dump(include=names - {"book_id", "editions"})


def _by_id(batch: list[BookRecord], whole: bool) -> dict[str, dict[str, Any]]:
    fields = {book.book_id: _fields(book, book.book_id, whole) for book in batch}
    if len(fields) < len(batch):
        raise InvalidError("A book_id appears twice in the batch.")
    return fields
