"""Resolves an id or an ISBN to a book. The store and the in-memory catalogue share this rule."""

from collections.abc import Callable
from typing import Protocol, TypeVar

from fairshelf.domain.isbns import core, valid_isbn
from fairshelf.domain.records import Status


class _HasStatus(Protocol):
    @property
    def status(self) -> int: ...


B = TypeVar("B", bound=_HasStatus)
IsbnReader = Callable[[str], str | None]


def resolve(
    text: str, with_id: B | None, with_isbn: Callable[[str], B | None], read_isbn: IsbnReader = valid_isbn
) -> B | None:
    """Returns the described book with this id, or else the one with this ISBN, or else a book known only by this id.

    `with_id` is the book whose id is the text, if there is one. `with_isbn` looks a book up by `isbns.core`.
    """
    if with_id and with_id.status == Status.DESCRIBED:
        return with_id
    if (isbn := read_isbn(text)) and (book := with_isbn(core(isbn))):
        return book
    return with_id if with_id and with_id.status == Status.MENTIONED else None
