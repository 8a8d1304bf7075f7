"""Imports interactions."""

from collections.abc import Sequence

import polars as pl
import sqlalchemy as sa

from fairshelf.common import clock
from fairshelf.common.errors import InvalidError, quoted
from fairshelf.domain.isbns import valid_isbn
from fairshelf.domain.records import Status
from fairshelf.imports import cells, headings
from fairshelf.imports.checks import check_removal, distinct
from fairshelf.imports.chunks import ChunkWriter, Observer
from fairshelf.imports.interactions.events import earliest_time, one_row_a_pair, read_events
from fairshelf.imports.options import ImportOptions
from fairshelf.imports.summary import Summary
from fairshelf.imports.table import Table
from fairshelf.store import anonymous, books, interactions, readers
from fairshelf.store.database import Database
from fairshelf_model.library import Kind

_ROWS_IN_CHUNK = 50_000
_IDS_IN_CHUNK = 10_000


def import_interactions(database: Database, content: bytes, options: ImportOptions, observer: Observer) -> Summary:
    summary = Summary(dry_run=options.dry_run)
    writer = ChunkWriter(database, summary, observer)
    table = Table(content, headings.INTERACTIONS, options, summary)
    events = read_events(table, options, summary)
    table.settle_refusals()
    named_isbn = "book_id" not in table.places
    del table
    with database.read() as connection:
        erased = database.erasures.times(connection, distinct(events["user_id"]))
        events = _without_erased(events, erased, summary)
        own_ids = resolve_books(connection, events, named_isbn, options, summary)
        nobodies = (anonymous.patrons(connection) | set(options.anonymous)) - set(options.not_anonymous)
        is_anonymous = pl.col("user_id").is_in(list(nobodies))
        events, loans = events.filter(~is_anonymous), events.filter(is_anonymous, kind=Kind.READ)
        user_ids = distinct(events["user_id"])
        book_keys = {book.book_id: book.key for book in books.by_id(connection, list(set(own_ids.values()))).values()}
        reader_keys = readers.keys_of(connection, user_ids)

        def keyed(frame: pl.DataFrame) -> pl.DataFrame:
            keys = {text: book_keys.get(book_id) for text, book_id in own_ids.items()}
            return frame.with_columns(book=_lookup("book_id", keys), reader=_lookup("user_id", reader_keys))

        gone = _no_longer_there(connection, keyed(events), list(nobodies), options) if options.sync else []

    if options.anonymous or options.not_anonymous:
        with database.write(commit=not options.dry_run) as connection:
            anonymous.remove_patrons(connection, options.not_anonymous)
            if converted := anonymous.add_patrons(connection, options.anonymous):
                summary.notes.append(f"{converted:,} rows that earlier files brought under those ids became anonymous.")

    def enrol(connection: sa.Connection, batch: list[str]) -> None:
        """Adds the readers, except any who have been erased since the file was read."""
        now = database.erasures.times(connection, batch)
        reader_keys.update(readers.enrol(connection, [name for name in batch if now.get(name) == erased.get(name)]))

    new_books = [book_id for book_id in dict.fromkeys(own_ids.values()) if book_id not in book_keys]
    new_readers = [user_id for user_id in user_ids if user_id not in reader_keys]
    if options.dry_run:
        for keys, new_ids in ((book_keys, new_books), (reader_keys, new_readers)):
            keys |= {name: -place for place, name in enumerate(new_ids, 1)}
    else:
        writer.write(new_books, _IDS_IN_CHUNK, lambda connection, ids: book_keys.update(books.mention(connection, ids)))
        writer.write(new_readers, _IDS_IN_CHUNK, enrol)

    count, rows = len(events), one_row_a_pair(keyed(events).drop_nulls("reader"), "reader", "book")
    del events
    summary.unchanged += count - len(rows)
    if options.dry_run:
        is_new = (pl.col("reader") < 0) | (pl.col("book") < 0)
        rows, summary.added = rows.filter(~is_new), len(rows.filter(is_new))
    writer.write(rows, _ROWS_IN_CHUNK, _store)
    writer.write(gone, _IDS_IN_CHUNK, interactions.remove_pairs)
    if options.sync:
        summary.notes.append(f"{len(gone):,} imported interactions that the file no longer has were removed.")
    if len(loans):
        counts = (
            keyed(loans)
            .filter(pl.col("book") >= 0)
            .group_by("book", pl.col("happened_at").fill_null(clock.UNDATED))
            .len()
        )
        writer.write(counts, _ROWS_IN_CHUNK, lambda connection, chunk: anonymous.add(connection, chunk.rows()))
        summary.notes.append(
            f"{len(loans):,} anonymous loans, under {quoted(distinct(loans['user_id']))}, count for popularity only."
        )
    if summary.added and not options.dry_run:
        database.refresh_statistics()
    return summary


def _store(connection: sa.Connection, chunk: pl.DataFrame) -> books.Outcome:
    columns = chunk.with_columns(arrived_at=clock.now(), from_file=True).select(interactions.Row._fields)
    return interactions.merge_distinct(connection, columns.rows(), chunk["reader"].unique().to_list())


def resolve_books(
    connection: sa.Connection, events: pl.DataFrame, named_isbn: bool, options: ImportOptions, summary: Summary
) -> dict[str, str]:
    """Maps each book id in the file to the store's id, by exact match or, in a column of ISBNs, by ISBN."""
    texts = distinct(events["book_id"])
    are_isbns = named_isbn or cells.holds_isbns(texts)
    named = books.find(connection, texts, cells.repaired_isbn if are_isbns else lambda _: None)
    found = {text for text, book in named.items() if book.status == Status.DESCRIBED}

    def unknown_id(text: str) -> str:
        """Returns the id that a books file with the same column would give this book."""
        return (are_isbns and (named_isbn or not valid_isbn(text)) and cells.repaired_isbn(text)) or text

    own_ids = {text: named[text].book_id if text in found else unknown_id(text) for text in texts}
    missing = [text for text in texts if text not in found]
    if missing and books.has_catalogue(connection):
        rows = len(events.filter(pl.col("book_id").is_in(missing)))
        # ISBNs mean the same in every system, so if any is found, the others are just books that we lack.
        if rows > len(events) / 2 and len(missing) > len(found) and not (are_isbns and found) and not options.force:
            raise InvalidError(
                f"Nothing was imported: most of these books, such as {quoted(missing, 3)}, are not in the catalogue. "
                "Is it the right column (--column book_id=HEADING)? If so, add --force."
            )
        summary.notes.append(
            f"{rows:,} rows name {len(missing):,} books that are not in the catalogue. "
            "They are kept, and those books stay off lists until a books file has them."
        )
    return own_ids


def _lookup(column: str, keys: dict[str, int] | dict[str, int | None]) -> pl.Expr:
    return pl.col(column).replace_strict(keys, default=None, return_dtype=pl.Int32) if keys else pl.lit(None, pl.Int32)


def _without_erased(events: pl.DataFrame, erased: dict[str, int], summary: Summary) -> pl.DataFrame:
    if not erased:
        return events
    erased_at = pl.col("user_id").replace_strict(erased, default=None, return_dtype=pl.Int64)
    kept = events.filter(erased_at.is_null() | (earliest_time() > erased_at))
    summary.notes.append(f"{len(events) - len(kept):,} rows of erased readers were left out.")
    return kept


def _no_longer_there(
    connection: sa.Connection, keyed: pl.DataFrame, nobodies: Sequence[str], options: ImportOptions
) -> Sequence[tuple[int, int]]:
    """Returns the imported (reader, book) pairs that the file no longer has.

    Rows that an app has sent are left out, since a feed knows nothing of them.
    """
    schema = {"reader": pl.Int32, "book": pl.Int32}
    stored = pl.concat(pl.DataFrame(pairs, schema, orient="row") for pairs in interactions.imported_pairs(connection))
    stored = stored.filter(~pl.col("reader").is_in(list(readers.keys_of(connection, nobodies).values())))
    gone = stored.join(keyed, on=list(schema), how="anti")
    check_removal(len(gone), len(stored), "remove {:,} of {:,} imported interactions", options)
    return gone.rows()
