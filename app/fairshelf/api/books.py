"""The routes that read and edit the catalogue."""

from typing import Annotated, Any

from fastapi import Body, Query
from pydantic import FailFast, Field
from starlette.concurrency import run_in_threadpool

from fairshelf.api.bodies import BodyLimit
from fairshelf.api.routing import Served, router
from fairshelf.common.errors import InvalidError
from fairshelf.common.keys import Access
from fairshelf.domain.records import BookFields, BookId, BookRecord, Id, Record
from fairshelf.operations import books
from fairshelf.operations.books import Outcome

MOST_IN_BATCH = 1000
FieldName = Annotated[str, Field(pattern=f"^({'|'.join(BookFields.model_fields)})$")]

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
    corrected: list[str] = Field(description="The fields that a person has set, and that imports leave alone.")


class BookBody(BookFields):
    """A book's fields. A book returned by GET can be sent back unchanged."""

    book_id: Id | None = None
    editions: list[Id] = Field([], fail_fast=True, description="Ignored: merge and split change this.")
    corrected: list[Id] = Field([], fail_fast=True, description="Ignored: PATCH and withdrawal change this.")


class Corrections(Record):
    field: list[FieldName] = Field([], description="All of them, if none is named. The two ages go together.")


class Deletion(Record):
    with_interactions: bool = Field(False, description="Also deletes every read and rating of the book.")


class Deletions(Deletion):
    book_id: list[Id] = Field(max_length=MOST_IN_BATCH)


class Merge(Record):
    editions: list[Id] = Field(min_length=1, max_length=MOST_IN_BATCH, fail_fast=True)


@public.get("/books/{book_id}", response_model=BookAnswer)
async def get_book(service: Served, book_id: Id) -> dict[str, Any]:
    """Returns a book, found by its id or by any form of its ISBN."""
    return await books.get(service, book_id)


@for_admins.put("/books/{book_id}", response_model=BookAnswer)
def put_book(service: Served, book_id: BookId, body: BookBody) -> dict[str, Any]:
    """Adds or replaces the book with exactly this id. A hidden book stays hidden unless `hidden` is given."""
    return books.replace(service, book_id, _fields(body, book_id, whole=True))


@for_admins.patch("/books/{book_id}", response_model=BookAnswer)
async def patch_book(service: Served, book_id: Id, body: BookBody) -> dict[str, Any]:
    """Corrects the given fields, such as `hidden`. Imports never undo a correction, but may make the ages stricter."""
    own_id = (await books.get(service, book_id))["book_id"]
    return await run_in_threadpool(books.correct, service, own_id, _fields(body, own_id, whole=False))


@for_admins.delete("/books/{book_id}/corrections", response_model=BookAnswer)
def withdraw_corrections(service: Served, book_id: Id, query: Annotated[Corrections, Query()]) -> dict[str, Any]:
    """Restores the imported values of corrected fields, and lets imports change them again."""
    return books.withdraw_corrections(service, book_id, query.field)


@for_admins.delete("/books/{book_id}", status_code=204)
def delete_book(service: Served, book_id: Id, query: Annotated[Deletion, Query()]) -> None:
    books.delete(service, [book_id], query.with_interactions)


@for_admins.put("/books")
def put_books(service: Served, body: Batch) -> Outcome:
    """Adds or replaces all of these books, or none. Like an import, it leaves corrections alone."""
    return books.load(service, _by_id(body, whole=True))


@for_admins.patch("/books")
def patch_books(service: Served, body: Batch) -> Outcome:
    """Corrects the given fields of all of these books, or of none."""
    return books.correct_all(service, _by_id(body, whole=False))


@for_admins.delete("/books", status_code=204)
def delete_books(service: Served, query: Annotated[Deletions, Query()]) -> None:
    books.delete(service, query.book_id, query.with_interactions)


@for_admins.post("/books/{book_id}/merge", response_model=BookAnswer)
def merge_editions(service: Served, book_id: Id, body: Merge) -> dict[str, Any]:
    """Makes the given books editions of this book's work. Splitting undoes a merge with nothing lost."""
    return books.merge(service, book_id, body.editions)


@for_admins.post("/books/{book_id}/split", response_model=BookAnswer)
def split_edition(service: Served, book_id: Id) -> dict[str, Any]:
    """Makes this edition a work of its own again."""
    return books.split(service, book_id)


def _fields(body: BookBody | BookRecord, book_id: str, whole: bool) -> dict[str, Any]:
    if body.book_id not in (None, book_id):
        raise InvalidError("The body's book_id differs from the path's. A book's id can't be changed.")
    names = body.model_fields_set | (BookFields.model_fields.keys() - {"hidden"} if whole else set())
    return body.model_dump(include=names - {"book_id", "editions", "corrected"})


def _by_id(batch: list[BookRecord], whole: bool) -> dict[str, dict[str, Any]]:
    fields = {book.book_id: _fields(book, book.book_id, whole) for book in batch}
    if len(fields) < len(batch):
        raise InvalidError("A book_id appears twice in the batch.")
    return fields
