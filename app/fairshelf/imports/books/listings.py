"""Reads a books file into one listing for each book: all that the file says of it, from however many rows."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

import polars as pl
import sqlalchemy as sa
from pydantic import ValidationError

from fairshelf.common.errors import explain, quoted
from fairshelf.domain.ages import SILENT, Ages, Source, strictest
from fairshelf.domain.people import author_keys, person_key
from fairshelf.domain.provenance import WITHDRAWAL, Fields
from fairshelf.domain.records import Book, BookRecord
from fairshelf.domain.text import words
from fairshelf.imports.books.age_columns import AgeReader
from fairshelf.imports.books.rows import DERIVED_ID_PREFIX, RowReader, derived_id
from fairshelf.imports.cells import ROUNDED
from fairshelf.imports.formats import marc_kinds
from fairshelf.imports.summary import Summary
from fairshelf.imports.table import LINE
from fairshelf.store import books
from fairshelf.store.database import Database

_LEAST_LIKENESS = 0.8


@dataclass(slots=True)
class Listing:
    """What a file says about one book: its fields, and its ages by source."""

    line: int
    book_id: str
    fields: Fields
    ages: dict[Source, Ages]


def read_listings(
    frame: pl.DataFrame, ages: AgeReader, database: Database, summary: Summary
) -> tuple[dict[str, Listing], list[str]]:
    """Returns the listings by book id, and the ids of the books whose MARC records are marked as deleted."""
    reader, listings, withdrawn, kinds = RowReader(frame), list[Listing](), dict[str, int](), Counter[str]()
    for row in frame.iter_rows(named=True):
        if (line := row.pop(LINE)) in summary.refusals:
            continue
        kind, row = row.pop("marc_record", marc_kinds.BOOK), reader.read(line, row)
        kinds[kind] += 1
        if kind in (marc_kinds.DELETED, marc_kinds.NO_TITLE):
            if kind == marc_kinds.DELETED and row["book_id"]:
                withdrawn[row["book_id"]] = line
        elif row["book_id"] is None or ROUNDED.fullmatch(row["book_id"]):
            summary.refuse(
                line, "book_id is blank" if row["book_id"] is None else "book_id was rounded by a spreadsheet"
            )
        else:
            statements = ages.read(line, row)
            try:
                fields = BookRecord.model_validate(row).model_dump(exclude_unset=True)
            except ValidationError as error:
                summary.refuse(line, explain(error.errors()[0]))
            else:
                # A record that is not a book is kept hidden, so that it can take loans and a librarian can show it.
                fields |= WITHDRAWAL if kind == marc_kinds.NO_BOOK else {}
                listings.append(Listing(line, fields.pop("book_id"), fields, statements))

    summary.notes += [
        f"{marc_kinds.NOTES[kind]} ({count:,})." for kind, count in kinds.items() if kind in marc_kinds.NOTES
    ]
    for what, cases in reader.left_out.items():
        summary.notes.append(
            f"Left out: {what} ({len(cases):,}), such as {quoted([cases[0][1]])} on line {cases[0][0]}."
        )
    if reader.derives_ids:
        summary.notes.append(
            "There is no id column, so each book's id is its ISBN, or is made from its title and authors."
        )
        _tell_apart(listings, database, summary)
        _follow_titles(listings, database)
    if reader.derives_ids or ages.is_age_list:
        _follow_isbns(listings, database)
    # In a file of changes, a record that comes after a book's deletion overrides it.
    listings = [listing for listing in listings if listing.line > withdrawn.get(listing.book_id, 0)]
    by_id = _one_each(listings, reader.derives_ids, summary)
    return by_id, [book_id for book_id in withdrawn if book_id not in by_id]


def _is_same_title(one: str | None, other: str | None) -> bool:
    """Compares titles, allowing for a subtitle, a note in brackets or a typo, but not for a different number."""
    if one == other or not one or not other:
        return True
    shorter, longer = sorted((words(re.split(r" \(|: ", title)[0]) for title in (one, other)), key=len)
    numbers = [[word for word in title if word.isdigit()] for title in (shorter, longer)]
    return (
        numbers[0] == numbers[1]
        and SequenceMatcher(None, " ".join(shorter), " ".join(longer)).ratio() > _LEAST_LIKENESS
    )


def _is_same(fields: Fields, other: Fields) -> bool:
    places = {each.get("series_position") for each in (fields, other)} - {None}
    return len(places) < 2 and _is_same_title(fields.get("title"), other.get("title"))


def _tell_apart(listings: Sequence[Listing], database: Database, summary: Summary) -> None:
    """Gives ids made from their own details to different books that share an ISBN, in the file or with the store."""
    by_id = defaultdict(list)
    for listing in listings:
        by_id[listing.book_id].append(listing)
    own_ids = {listing.line: _own_id(listing.fields) for listing in listings if listing.fields.get("title")}
    with database.read() as connection:
        known: dict[str, Book] = books.by_id(connection, [*by_id, *own_ids.values()])
    clashes = []
    for book_id, group in by_id.items():
        holder = known[book_id]._asdict() if book_id in known else {}
        is_shared = not all(_is_same(listing.fields, group[0].fields) for listing in group)
        for listing in (listing for listing in group if listing.line in own_ids):
            earlier = known.get(own_ids[listing.line])
            was_apart = earlier and earlier.isbn == listing.fields.get("isbn") and earlier.book_id != book_id
            if was_apart or (not _is_same(listing.fields, holder) if holder.get("title") else is_shared):
                listing.book_id = own_ids[listing.line]
                clashes.append(listing)
    if clashes:
        summary.notes.append(
            f"{len(clashes):,} rows share an ISBN or a title with a different book, and were kept apart from it, "
            f"such as {quoted([clashes[0].fields['title']])} on line {clashes[0].line}."
        )


def _follow_titles(listings: Sequence[Listing], database: Database) -> None:
    """Gives a listing the id that an earlier import made for it, if only the form of its authors has changed."""
    made = [listing for listing in listings if listing.book_id.startswith(DERIVED_ID_PREFIX)]
    with database.read() as connection:
        stored = books.with_id_prefix(connection, DERIVED_ID_PREFIX) if made else []
    known, claimed, by_title = {book.book_id for book in stored}, {each.book_id for each in made}, defaultdict(list)
    for book in stored:
        if book.book_id not in claimed:
            by_title[book.title].append(book)
    for listing in (each for each in made if each.book_id not in known and each.fields.get("authors")):
        author = listing.fields["authors"][0]
        for book in by_title[listing.fields["title"]]:
            is_named = set(words(author)) <= set(words(" ".join(book.authors)))
            if (is_named or person_key(author) in author_keys(book.authors)) and _is_same(
                listing.fields, book._asdict()
            ):
                listing.book_id = book.book_id
                break


def _follow_isbns(listings: Sequence[Listing], database: Database) -> None:
    """Gives a listing that is identified only by an ISBN the id of the stored book that has that ISBN."""
    with database.read() as connection:
        found = books.find(connection, list({listing.book_id for listing in listings}))
        others = {text: book.book_id for text, book in found.items() if book.book_id != text}
        titles = books.titles_of(connection, list(others.values()))
    for listing in listings:
        if (book_id := others.get(listing.book_id)) and _is_same_title(
            listing.fields.get("title"), titles.get(book_id)
        ):
            listing.book_id = book_id
            listing.fields = {name: value for name, value in listing.fields.items() if name != "isbn"}


def duplicates_of(connection: sa.Connection, listings: Sequence[Listing]) -> dict[str, Book]:
    """Maps the id of each new book to the stored book that it seems to duplicate, if there is one."""
    known = books.keys_of(connection, [listing.book_id for listing in listings])
    names = {
        name: listing
        for listing in listings
        if listing.book_id not in known
        for fields in [listing.fields]
        for name in (fields.get("title") and derived_id(fields["title"], fields.get("authors", [])), fields.get("isbn"))
        if name
    }
    keys = books.keys_of(connection, list(names))
    twins = {book.key: book for book in books.by_key(connection, list(keys.values()))}
    pairs = ((names[name], twins[key]) for name, key in keys.items())
    return {listing.book_id: twin for listing, twin in pairs if _is_same(listing.fields, twin._asdict())}


def _own_id(fields: Fields) -> str:
    place = [] if fields.get("series_position") is None else [f"{fields['series_position']:g}"]
    return derived_id(fields["title"], [*fields.get("authors", []), *place])


def _one_each(listings: Sequence[Listing], derives_ids: bool, summary: Summary) -> dict[str, Listing]:
    by_id: dict[str, Listing] = {}
    for listing in listings:
        if (earlier := by_id.setdefault(listing.book_id, listing)) is listing:
            continue
        if (earlier.fields, earlier.ages) != (listing.fields, listing.ages) and not derives_ids:
            summary.refuse(
                listing.line, f"book_id {listing.book_id!r} is also on line {earlier.line}, with other details"
            )
        else:
            summary.unchanged += 1
            earlier.fields |= {
                name: value for name, value in listing.fields.items() if earlier.fields.get(name) in (None, [])
            }
        # Even if the row is skipped, its ages still count.
        earlier.ages |= {
            source: strictest([earlier.ages.get(source, SILENT), ages]) for source, ages in listing.ages.items()
        }
    return by_id
