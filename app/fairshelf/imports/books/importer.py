"""Imports a catalogue."""

import math
from collections import Counter
from collections.abc import Mapping
from functools import partial

import sqlalchemy as sa

from fairshelf.common.errors import InvalidError, quoted
from fairshelf.domain import provenance
from fairshelf.domain.ages import ADULT, SILENT, Ages, Source, settle
from fairshelf.domain.records import Book, Status
from fairshelf.domain.text import words
from fairshelf.imports import headings
from fairshelf.imports.books.age_columns import AgeReader
from fairshelf.imports.books.listings import Listing, duplicates_of, read_listings
from fairshelf.imports.checks import check_removal
from fairshelf.imports.chunks import ChunkWriter, Observer
from fairshelf.imports.options import ImportOptions
from fairshelf.imports.summary import Summary, Younger
from fairshelf.imports.table import Table
from fairshelf.store import books, editions, sql
from fairshelf.store.database import Database

_BOOKS_IN_CHUNK = 5000
_FEWEST_RETITLED = 3
_UNREAD_SHOWN = 200
_IDS_SHOWN = 20


def import_books(database: Database, content: bytes, options: ImportOptions, observer: Observer) -> Summary:
    summary = Summary(dry_run=options.dry_run)
    writer = ChunkWriter(database, summary, observer)
    table = Table(content, headings.BOOKS, options, summary)
    if not options.force and (other := headings.other_kind(summary.ignored_columns)):
        raise InvalidError(
            f"Nothing was imported: with its column {quoted(other[1:])}, the file looks like {other[0]}, not books. "
            "Import it as that or, if it is a catalogue, add --force."
        )
    ages = AgeReader(table.places, options.age_by)
    listings, withdrawn = read_listings(table.whole(), ages, database, summary)
    table.settle_refusals()
    if not options.force and "title" in table.places:
        _check_titles(database, listings, 1 if ages.has_columns else _FEWEST_RETITLED)
    with database.read() as connection:
        shown = books.shown_ids(connection, Status.DESCRIBED) if options.sync else []
        has_books = books.count(connection, Status.DESCRIBED) > 0
        bare = [] if books.has_catalogue(connection) else books.shown_ids(connection, Status.MENTIONED)
    gone, left_bare = ([book_id for book_id in ids if book_id not in listings] for ids in (shown, bare))
    if options.sync:
        check_removal(len(gone) + len(left_bare), len(shown) + len(bare), "hide {:,} of {:,} books", options)

    update = _Update(ages, summary, has_books)
    writer.write(list(listings.values()), _BOOKS_IN_CHUNK, update.store)
    writer.write(list(dict.fromkeys(gone + withdrawn)), _BOOKS_IN_CHUNK, update.withdraw)
    if not options.dry_run:
        _take_in_bare_ids(writer, options)
    elif left_bare:
        summary.notes.append(_fate_of_bare_ids(len(left_bare), options.sync or len(listings) >= len(left_bare)))
    if options.sync or update.hidden:
        summary.notes.append(f"{update.hidden:,} books that the file no longer offers were hidden.")
    summary.notes += update.notes()
    return summary


class _Update:
    """Applies listings to the stored books, and collects the notes that a librarian should see afterwards."""

    def __init__(self, ages: AgeReader, summary: Summary, has_books: bool) -> None:
        self._ages, self._summary, self._has_books = ages, summary, has_books
        self._duplicates: list[str] = []
        self._count = self._aged = self.hidden = 0
        self._by_rule = Counter[str]()
        self._kept: list[str] = []
        self._held: list[str] = []
        self._raised: list[str] = []

    def store(self, connection: sa.Connection, chunk: list[Listing]) -> books.Outcome:
        twins = duplicates_of(connection, chunk) if self._has_books else {}
        for listing in (listing for listing in chunk if listing.book_id in twins):
            self._duplicates.append(listing.book_id)
            # The stored book's minimum age must also hold for its duplicate, since no one has merged the two yet.
            if (least := provenance.least_age(twins[listing.book_id])) and least > (settle(listing.ages).low or 0):
                listing.ages["duplicate"] = Ages(least, doubtful=settle(listing.ages).min_age is None)
        return books.revise(connection, {listing.book_id: partial(self._apply, listing) for listing in chunk})

    def withdraw(self, connection: sa.Connection, book_ids: list[str]) -> None:
        live = [book for book in books.by_id(connection, book_ids).values() if book.status <= Status.MENTIONED]
        after = [provenance.imported(book, provenance.WITHDRAWAL, {}) for book in live if not book.hidden]
        books.save(connection, after)
        self.hidden += sum(book.hidden for book in after)

    def _apply(self, listing: Listing, before: Book) -> Book:
        said = dict(listing.ages)
        own: Source = "age_list" if "age_list" in said else "file"
        if own in said:
            said[own] = self._ages.completed(said[own], Ages(provenance.least_age(before), before.max_age))
        after = provenance.imported(before, listing.fields, said)._replace(status=Status.DESCRIBED)

        self._count += 1
        self._aged += after.min_age is not None
        if before.status != Status.MENTIONED and any(map(float.__lt__, _youngest(after), _youngest(before))):
            self._summary.younger.append(Younger(after.book_id, after.title, _reach(before), _reach(after)))
        if after.provenance:
            self._note_sources(listing, said, before, after)
        return after

    def notes(self) -> list[str]:
        notes = [f"--age-by {rule} gave ages to {self._by_rule[rule]:,} books." for rule in self._ages.rules]
        if unread := self._ages.unread:
            lines = {text: line for line, text in reversed(unread)}
            examples = [
                f"{quoted([text])} on line {line}" for text, line in sorted(lines.items(), key=lambda pair: pair[1])
            ]
            notes.append(
                f"Ages that could not be read ({len(unread):,}), which keep their books from children until they "
                "are corrected: " + ", ".join(examples[:_UNREAD_SHOWN]) + "."
            )
        for book_ids, what in (
            (self._kept, "keep a correction that the file differs from"),
            (self._held, "keep an older age than the file's, from a correction or another source"),
            (self._duplicates, "are new, but look like books in the store, and start no younger than those"),
            (self._raised, "had a corrected age, which the file made stricter"),
        ):
            if book_ids:
                notes.append(f"{len(book_ids):,} books {what}: {quoted(book_ids, _IDS_SHOWN)}.")
        if self._count:
            share = self._aged * 100 // self._count
            notes.append(f"{self._aged:,} of these books ({share}%) have an age. Only those are offered to children.")
        return notes

    def _note_sources(self, listing: Listing, said: dict[Source, Ages], before: Book, after: Book) -> None:
        statements = provenance.age_statements(after)
        if said.get("rule", SILENT) != SILENT and settle(statements) != settle(statements | {"rule": SILENT}):
            self._by_rule[self._ages.rule_for(listing.fields)[0]] += 1
        elif (alone := settle(said).min_age) is not None and alone < (provenance.least_age(after) or 0):
            self._held.append(after.book_id)
        if "correction" in statements and (after.min_age or 0) > (before.min_age or 0):
            self._raised.append(after.book_id)
        if provenance.imported(after._replace(provenance=None), listing.fields, {})[:-1] != after[:-1]:
            self._kept.append(after.book_id)


def _youngest(book: Book) -> tuple[float, float]:
    """Returns the youngest age at which a child could be offered the book, without and with `allow_unknown_age`."""
    least = provenance.least_age(book) or 0
    if book.hidden or book.status != Status.DESCRIBED or least >= ADULT:
        return math.inf, math.inf
    return math.inf if book.min_age is None else float(least), float(least)


def _reach(book: Book) -> str:
    if book.hidden or book.status != Status.DESCRIBED:
        return "hidden" if book.hidden else "deleted"
    return "of unknown age" if book.min_age is None else f"from age {book.min_age}"


def _check_titles(database: Database, listings: Mapping[str, Listing], fewest: int) -> None:
    """Refuses a file that would retitle most of its books, which suggests that its ids are from another system."""
    known, retitled = 0, []
    with database.read() as connection:
        for batch in sql.batches(list(listings)):
            for book_id, title in books.titles_of(connection, batch).items():
                known += 1
                new = listings[book_id].fields.get("title")
                if new and new != title and set(words(new)).isdisjoint(words(title)):
                    retitled.append((title, new))
    if len(retitled) >= fewest and 2 * len(retitled) > known:
        raise InvalidError(
            f"Nothing was imported: the file would give {len(retitled):,} of {known:,} books quite different titles, "
            f"such as {quoted(retitled[0][1:])} for {quoted(retitled[0][:1])}. "
            "Are its ids the catalogue's? If so, add --force."
        )


def _take_in_bare_ids(writer: ChunkWriter, options: ImportOptions) -> None:
    """Joins books known only from interactions to their ISBNs' books, and decides whether the rest stay on lists."""
    with writer.database.read() as connection:
        early = editions.early_isbns(connection)
    writer.write(early, _BOOKS_IN_CHUNK, editions.join_early_isbns)
    if early:
        writer.summary.notes.append(f"Loans kept under {len(early):,} ISBNs have joined their books.")
    with writer.database.write() as connection:
        if books.has_catalogue(connection):
            return
        if options.sync:
            books.declare_catalogue(connection)
        books.declare_catalogue_if_most_are_described(connection)
        bare = books.count(connection, Status.MENTIONED)
        writer.summary.notes.append(_fate_of_bare_ids(bare, books.has_catalogue(connection)))


def _fate_of_bare_ids(count: int, has_catalogue: bool) -> str:
    if has_catalogue:
        return f"{count:,} books known only by id go off lists, until a books file has them."
    return (
        f"{count:,} books known only by id stay on lists, since they are most of the library. "
        "If this file is the whole catalogue, add --sync --force."
    )
