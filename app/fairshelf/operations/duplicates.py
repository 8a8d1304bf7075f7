"""Lists the works that seem to be editions of one another, and merges the sure ones in bulk."""

from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from fairshelf.common.errors import ConflictError
from fairshelf.serving.catalogue.catalogue import Catalogue
from fairshelf.serving.catalogue.duplicates import Duplicates, likely_duplicates
from fairshelf.serving.lists import cursors
from fairshelf.store import books, bulk_merges
from fairshelf.store.database import Database

_CURSOR = "duplicates"


class Candidate(TypedDict):
    book_id: str
    title: str | None
    authors: tuple[str, ...]
    isbn: str | None
    year: int | None


class Group(TypedDict):
    reason: str
    doubt: Annotated[str | None, Field(description="Why a bulk merge passes over this group, if it does.")]
    books: list[Candidate]


class GroupPage(TypedDict):
    items: list[Group]
    next_cursor: str | None


class BulkMerge(TypedDict):
    dry_run: bool
    items: Annotated[list[Group], Field(description="The groups that are merged, each into its first book.")]
    doubtful: Annotated[int, Field(description="The number of groups that are left for a person to judge.")]


def page(catalogue: Catalogue, count: int, cursor: str | None) -> GroupPage:
    """Returns the next `count` groups, or a few more if the volumes of one title would otherwise be parted."""
    start = last = int.from_bytes(cursors.decode(cursor, _CURSOR, 8)[:8], "little") if cursor else 0
    items: list[Group] = []
    for number, found in likely_duplicates(catalogue, start):
        if len(items) >= count and number > last:
            return {"items": items, "next_cursor": cursors.encode(number.to_bytes(8, "little"), _CURSOR)}
        items.append(_group(found))
        last = number
    return {"items": items, "next_cursor": None}


def merge_sure_ones(database: Database, catalogue: Catalogue, dry_run: bool) -> BulkMerge:
    sure, doubtful, claimed = [], 0, set[int]()
    for _, found in likely_duplicates(catalogue):
        works = {book.work for book in found.books}
        # A work that was merged by hand can be in two groups. The second waits for another run.
        if found.doubt or works & claimed:
            doubtful += 1
        else:
            sure.append(found)
            claimed |= works
    if sure and not dry_run:
        seen = sorted(book for found in sure for book in found.books)
        with database.write() as connection:
            if sorted(books.by_key(connection, [book.key for book in seen])) != seen:
                raise ConflictError("Some of these books have just been changed, so nothing was merged. Try again.")
            bulk_merges.merge(connection, [[book.work for book in found.books] for found in sure])
    return {"dry_run": dry_run, "items": list(map(_group, sure)), "doubtful": doubtful}


def undo_merge(database: Database) -> int:
    with database.write() as connection:
        return bulk_merges.undo(connection)


def _group(found: Duplicates) -> Group:
    return {
        "reason": found.reason,
        "doubt": found.doubt,
        "books": [
            Candidate(book_id=book.book_id, title=book.title, authors=book.authors, isbn=book.isbn, year=book.year)
            for book in found.books
        ],
    }
