"""Imports a catalogue."""

from typing import Any

from pydantic import ValidationError

from fairshelf.errors import InvalidError, explain, quoted
from fairshelf.files import headings
from fairshelf.files.book_rows import AGE_COLUMNS, RowReader
from fairshelf.files.cells import ROUNDED
from fairshelf.files.checks import check_removal
from fairshelf.files.options import ImportOptions
from fairshelf.files.summary import Summary
from fairshelf.files.table import LINE, Table
from fairshelf.files.writing import ChunkWriter, Observer
from fairshelf.records import BookRecord
from fairshelf.store import books, editions, sql
from fairshelf.store.database import Database

_BOOKS_IN_CHUNK = 5000

Fields = dict[str, Any]


def import_books(database: Database, content: bytes, options: ImportOptions, observer: Observer) -> Summary:
    summary = Summary(dry_run=options.dry_run)
    writer = ChunkWriter(database, summary, observer)
    table = Table(content, headings.BOOKS, options, summary)
    described, lines = _read(table, options, summary)
    with database.read() as connection:
        # Some rules, such as ages in order, depend on fields that the file leaves as they are.
        aged = 0
        for batch in sql.batches(list(described)):
            known = books.by_id(connection, batch)
            for book_id in batch:
                before = known.get(book_id) or books.Book(0, book_id, books.Status.MENTIONED, 0, 0)
                if before.min_age is not None and not table.places.keys() & AGE_COLUMNS:
                    # An age by genre only fills a gap.
                    described[book_id] = {
                        name: value for name, value in described[book_id].items() if name not in AGE_COLUMNS
                    }
                if before.withdrawn:
                    described[book_id].setdefault("hidden", False)
                try:
                    aged += books.revised(before, described[book_id]).min_age is not None
                except InvalidError as error:
                    summary.refuse(lines[book_id], str(error))
        shown = books.shown_ids(connection) if options.sync else []
    summary.settle_refusals(table, options)
    gone = [book_id for book_id in shown if book_id not in described]
    check_removal(len(gone), len(shown), "hide {:,} of {:,} books", options)

    accepted = [(book_id, fields) for book_id, fields in described.items() if lines[book_id] not in summary.refusals]
    for connection, chunk in writer.chunks(accepted, _BOOKS_IN_CHUNK):
        summary.include(books.describe(connection, dict(chunk)))
    for connection, book_ids in writer.chunks(gone, _BOOKS_IN_CHUNK):
        books.save(
            connection,
            (book._replace(hidden=True, withdrawn=True) for book in books.by_id(connection, book_ids).values()),
        )
    if not options.dry_run:
        _take_in_bare_ids(writer, options)
    if options.sync:
        summary.notes.append(f"{len(gone):,} books that the file no longer has were hidden.")
    if accepted:
        summary.notes.append(
            f"{aged:,} of these books ({aged * 100 // len(accepted)}%) have an age. Only those are offered to children."
        )
    return summary


def _take_in_bare_ids(writer: ChunkWriter, options: ImportOptions) -> None:
    """Settles what becomes of the books that were known only from interactions."""
    with writer.database.read() as connection:
        early = editions.early_isbns(connection)
    for connection, pairs in writer.chunks(early, _BOOKS_IN_CHUNK):
        editions.join_early_isbns(connection, pairs)
    if early:
        writer.summary.notes.append(f"Loans kept under {len(early):,} ISBNs have joined their books.")
    with writer.database.write() as connection:
        if books.has_catalogue(connection):
            return
        if options.sync:
            books.declare_catalogue(connection)
        books.declare_catalogue_if_most_are_described(connection)
        fate = (
            "are now off lists, until a books file has them"
            if books.has_catalogue(connection)
            else "stay on lists, since they are most of the library. If this file is the whole catalogue, add --sync"
        )
        writer.summary.notes.append(
            f"{books.count(connection, books.Status.MENTIONED):,} books known only by id {fate}."
        )


def _read(table: Table, options: ImportOptions, summary: Summary) -> tuple[dict[str, Fields], dict[str, int]]:
    frame = table.whole()
    reader = RowReader(frame, options)
    described: dict[str, Fields] = {}
    lines: dict[str, int] = {}
    for row in frame.iter_rows(named=True):
        if (line := row.pop(LINE)) in summary.refusals:
            continue
        row = reader.read(line, row)
        if row["book_id"] is None or ROUNDED.fullmatch(row["book_id"]):
            summary.refuse(
                line, "book_id is blank" if row["book_id"] is None else "book_id was rounded by a spreadsheet"
            )
            continue
        try:
            fields = BookRecord.model_validate(row).model_dump(exclude_unset=True)
        except ValidationError as error:
            summary.refuse(line, explain(error.errors()[0]))
            continue
        book_id = fields.pop("book_id")
        earlier = described.setdefault(book_id, fields)
        if lines.setdefault(book_id, line) == line:
            continue
        if earlier == fields or reader.derives_ids:
            summary.unchanged += 1
            _fold_into(earlier, fields)
        else:
            summary.refuse(line, f"book_id {book_id!r} is also on line {lines[book_id]}, with other details")
    for what, cases in reader.left_out.items():
        summary.notes.append(
            f"Left out: {what} ({len(cases):,}), such as {quoted([cases[0][1]])} on line {cases[0][0]}."
        )
    if reader.derives_ids:
        summary.notes.append(
            "There is no id column, so each book's id is its ISBN, or is made from its title and authors."
        )
    return described, lines


def _fold_into(earlier: Fields, later: Fields) -> None:
    """Two listings of one book fill each other's gaps, and the higher starting age holds."""
    ages = max(earlier, later, key=lambda fields: -1 if fields.get("min_age") is None else fields["min_age"])
    ages = {name: ages[name] for name in ("min_age", "max_age") if name in ages}
    earlier |= {name: value for name, value in later.items() if earlier.get(name) in (None, [])} | ages
