"""Reads and edits the catalogue's books."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import sqlalchemy as sa

from fairshelf.common.errors import ConflictError, quoted
from fairshelf.domain import provenance
from fairshelf.domain.ages import Ages
from fairshelf.domain.provenance import AGE_FIELDS, Fields
from fairshelf.domain.records import Book, Status
from fairshelf.serving.service import Service
from fairshelf.store import books, editions
from fairshelf.store.books import Outcome as Outcome


async def get(service: Service, book_id: str) -> dict[str, Any]:
    return await service.read(_book_response, book_id)


def replace(service: Service, book_id: str, fields: Fields) -> dict[str, Any]:
    with service.editing() as connection:
        _revise(connection, {book_id: partial(provenance.replaced, fields=fields)})
        return _book_response(connection, book_id)


def load(service: Service, fields_by_id: Mapping[str, Fields]) -> Outcome:
    """Adds or replaces a batch of whole books. The batch counts as an import, so it leaves corrections alone."""

    def revision(fields: Fields) -> Callable[[Book], Book]:
        rest = {name: value for name, value in fields.items() if name not in AGE_FIELDS}
        return partial(provenance.imported, fields=rest, ages={"file": Ages(fields["min_age"], fields["max_age"])})

    with service.editing() as connection:
        outcome = _revise(connection, {book_id: revision(fields) for book_id, fields in fields_by_id.items()})
        books.declare_catalogue_if_most_are_described(connection)
        return outcome


def correct(service: Service, book_id: str, fields: Fields, seen: Fields | None = None) -> dict[str, Any]:
    """Sets fields of a book as corrections, which later imports leave alone.

    `seen` holds the values that the editor last saw in those fields. If one has changed since, nothing is saved.
    """
    with service.editing() as connection:
        book = books.get(connection, book_id)
        now = books.fields_of(book)
        if stale := [name for name, value in (seen or {}).items() if now[name] not in (value, fields[name])]:
            raise ConflictError(
                f"Someone else has changed {quoted(stale)} since you opened this book, so nothing was saved. "
                "Reload it, and make your change again."
            )
        _correct(connection, {book.book_id: fields})
        return _book_response(connection, book.book_id)


def correct_all(service: Service, fields_by_id: Mapping[str, Fields]) -> Outcome:
    with service.editing() as connection:
        return _correct(
            connection, {books.get(connection, name).book_id: fields for name, fields in fields_by_id.items()}
        )


def withdraw_corrections(service: Service, book_id: str, names: Sequence[str]) -> dict[str, Any]:
    """Withdraws the corrections to the named fields, or to every field if none is named."""
    with service.editing() as connection:
        book = books.get(connection, book_id)
        revision = partial(provenance.uncorrected, names=list(names) or provenance.corrected_fields(book))
        _revise(connection, {book.book_id: revision}, describes=False)
        return _book_response(connection, book.book_id)


def delete(service: Service, book_ids: Sequence[str], with_interactions: bool) -> None:
    with service.editing() as connection:
        editions.delete(connection, book_ids, with_interactions)


def merge(service: Service, book_id: str, others: Sequence[str]) -> dict[str, Any]:
    with service.editing() as connection:
        editions.merge(connection, book_id, others)
        return _book_response(connection, book_id)


def split(service: Service, book_id: str) -> dict[str, Any]:
    with service.editing() as connection:
        editions.split(connection, book_id)
        return _book_response(connection, book_id)


def _correct(connection: sa.Connection, fields_by_id: Mapping[str, Fields]) -> Outcome:
    revisions = {book_id: partial(provenance.corrected, fields=fields) for book_id, fields in fields_by_id.items()}
    return _revise(connection, revisions, describes=False)


def _revise(
    connection: sa.Connection, revisions: Mapping[str, Callable[[Book], Book]], describes: bool = True
) -> Outcome:
    outcome = books.revise(connection, revisions, describes)
    editions.join_early_isbns(connection, editions.early_isbns(connection, list(revisions)))
    return outcome


def _book_response(connection: sa.Connection, book_id: str) -> dict[str, Any]:
    """Returns a book in the form that the API gives it."""
    book = books.get(connection, book_id)
    group = sorted(books.editions_of(connection, [book.work]), key=lambda edition: edition.key != book.work)
    ids = [edition.book_id for edition in group if edition.status != Status.JOINED]
    return books.fields_of(book) | {"editions": ids, "corrected": provenance.corrected_fields(book)}
