"""Imports a reader's shelf, matching its books by ISBN, then by author and title, and never approximately."""

import re
from functools import lru_cache, partial

import polars as pl

from fairshelf.common import clock
from fairshelf.common.clock import UNDATED
from fairshelf.domain.people import credited_keys
from fairshelf.domain.provenance import imported
from fairshelf.domain.records import Book, BookFields
from fairshelf.domain.text import title_words
from fairshelf.domain.titles import are_other_works, is_adaptation, work_title
from fairshelf.imports.books.rows import derived_id
from fairshelf.imports.interactions.events import one_row_a_pair
from fairshelf.imports.options import ImportOptions
from fairshelf.imports.shelves import ShelfRow, read_shelf
from fairshelf.imports.summary import Summary
from fairshelf.serving.catalogue.catalogue import Catalogue
from fairshelf.store import books, editions, interactions, readers, sql
from fairshelf.store.database import Database
from fairshelf.store.interactions import Row

_SERIES_NOTE = re.compile(r"\s*\([^()]*#[^()]*\)$")
_EVENT = {"reader": pl.Int32, "book": pl.Int32, "kind": pl.Int8, "happened_at": pl.Int64, "rating": pl.Float64}


def import_shelf(
    database: Database, catalogue: Catalogue, user_id: str, content: bytes, options: ImportOptions, add_missing: bool
) -> tuple[Summary, list[ShelfRow]]:
    """Imports the shelf, and returns the summary and the rows that matched no book."""
    summary = Summary(dry_run=options.dry_run)
    matches = [(row, _match(catalogue, row)) for row in read_shelf(content, options, summary)]
    unmatched = [row for row, key in matches if key is None]
    with database.write(commit=not options.dry_run) as connection:
        if add_missing:
            missing = {
                row.line: (row.isbns[0] if row.isbns else derived_id(row.title, row.authors), _fields(row))
                for row in unmatched
            }
            known = books.keys_of(connection, [book_id for book_id, _ in missing.values()])
            books.revise(
                connection,
                {
                    book_id: partial(imported, fields=fields, ages={})
                    for book_id, fields in missing.values()
                    if book_id not in known
                },
            )
            keys = books.keys_of(connection, [book_id for book_id, _ in missing.values()])
            for batch in sql.batches(list(keys)):
                editions.join_early_isbns(connection, editions.early_isbns(connection, batch))
            matches = [(row, keys[missing[row.line][0]] if key is None else key) for row, key in matches]
            summary.notes.append(f"{len(keys) - len(known):,} books were added to the catalogue.")
            unmatched = []
        erased_at = database.erasures.times(connection, [user_id]).get(user_id, UNDATED - 1)
        found = [(key, row) for row, key in matches if key is not None]
        taken = [(key, row) for key, row in found if (row.earliest or UNDATED) > erased_at]
        if left_out := len(found) - len(taken):
            summary.notes.append(f"{left_out:,} rows from before this reader was erased were left out.")
        if taken:
            reader = readers.enrol(connection, [user_id])[user_id]
            events = [(reader, key, row.kind.value, row.happened_at, row.rating) for key, row in taken]
            rows = one_row_a_pair(pl.DataFrame(events, _EVENT, orient="row"), "reader", "book")
            rows = rows.with_columns(arrived_at=clock.now(), from_file=False).select(Row._fields)
            summary.include(interactions.merge_distinct(connection, rows.rows(), [reader]))
            summary.unchanged += len(taken) - len(rows)
    summary.notes += [f"Unmatched, line {row.line}: {row.title!r} by {', '.join(row.authors)!r}" for row in unmatched]
    return summary, unmatched


def _match(catalogue: Catalogue, row: ShelfRow) -> int | None:
    for isbn in row.isbns:
        if (key := catalogue.find(isbn)) is not None and catalogue.offered[key]:
            return key
    title, authors = _title_words(row.title), credited_keys(row.authors)
    rows = {key for author in authors for key in catalogue.index.find("author", author)[0].tolist()}
    own: list[Book] = [catalogue.books[key] for key in sorted(rows)]
    if exact := next((book for book in own if _title_words(book.title or "") == title), None):
        return exact.key
    # Another edition will do, such as one with `A Novel` after its title, as long as it is plainly the same work.
    wanted = work_title(row.title)
    near = [book for book in own if work_title(book.title or "") == wanted and _is_same_work(book, row.title)]
    return near[0].key if len({book.series_position for book in near}) == 1 else None


def _is_same_work(book: Book, title: str) -> bool:
    other = book._replace(title=title)
    return not are_other_works(book, other) and is_adaptation(book) == is_adaptation(other)


@lru_cache(4096)
def _title_words(title: str) -> list[str]:
    return title_words(_SERIES_NOTE.sub("", title))


def _fields(row: ShelfRow) -> dict[str, object]:
    authors = [name.replace("|", "/") for name in row.authors[:20]]
    return BookFields(title=row.title, authors=authors, isbn=next(iter(row.isbns), None)).model_dump(exclude_unset=True)
