"""Reads one reader's export from Goodreads, StoryGraph or BookWyrm. Reviews and notes are never read."""

from typing import NamedTuple

import polars as pl

from fairshelf.domain.people import authors_and_illustrators
from fairshelf.domain.records import Line
from fairshelf.domain.text import label
from fairshelf.imports import cells, headings
from fairshelf.imports.checks import accepted, check_values, distinct
from fairshelf.imports.formats.limits import SHELF_LIMITS
from fairshelf.imports.interactions import dates
from fairshelf.imports.interactions.events import earliest_time, stars_of, unless_blank, with_moments
from fairshelf.imports.names import NameSplitter
from fairshelf.imports.options import ImportOptions
from fairshelf.imports.summary import Summary
from fairshelf.imports.table import LINE, Table
from fairshelf_model.library import Kind

_READ = ("read", "currently reading", "reading", "paused")
_GIVEN_UP = ("did not finish", "dnf", "abandoned", "gave up", "unfinished", "stopped reading")
_MOST_AUTHORS = 20
_SHORT_FIELDS = ("isbn", "isbn13", "status", "read_on", "added_on")
_SHORT_FIELD_CHARACTERS = 64


class ShelfRow(NamedTuple):
    line: int
    title: str
    authors: list[str]
    isbns: list[str]
    kind: Kind
    rating: float | None
    happened_at: int | None
    earliest: int | None


def read_shelf(content: bytes, options: ImportOptions, summary: Summary) -> list[ShelfRow]:
    table = Table(content, headings.SHELF, options, summary, SHELF_LIMITS)
    frame = table.whole()
    frame = frame.with_columns(
        pl.lit(None, pl.String).alias(name) for name in headings.SHELF.fields if name not in frame
    )
    frame = frame.with_columns(pl.col("title", "authors").str.replace_all(r"\s+", " "), pl.col("status").fill_null(""))
    # No real value is this long, and these are parsed slowly or cached.
    frame = frame.with_columns(pl.col(_SHORT_FIELDS).str.head(_SHORT_FIELD_CHARACTERS))
    check_values(frame, "title", Line, summary)
    check_values(frame.drop_nulls("authors"), "authors", Line, summary)
    # StoryGraph allows a quarter of a star, which is as low as our scale goes.
    number = pl.col("rating").str.replace(",", ".").cast(pl.Float64, strict=False)
    frame = frame.with_columns(rating=pl.when(number.is_between(0, 1, "none")).then(pl.lit("1")).otherwise("rating"))
    # A reader may remember only the year or the month, which then counts from its first day.
    day = pl.coalesce(unless_blank("read_on"), unless_blank("added_on"))
    day = day.str.replace(r"^([12]\d{3})$", "$1/01").str.replace(r"^([12]\d{3})[/-](\d\d?)$", "$1/$2/01")
    moments = dates.split_moments(frame.select(day).to_series())
    names = NameSplitter(distinct(frame["authors"]))
    frame = with_moments(frame.with_columns(stars=stars_of(frame, "1-5", summary)).hstack(moments), options, summary)
    table.settle_refusals()
    return [
        ShelfRow(
            row[LINE],
            row["title"],
            authors_and_illustrators(names.split(row["authors"] or "")[:_MOST_AUTHORS])[0],
            [isbn for name in ("isbn", "isbn13") if (isbn := cells.repaired_isbn(row[name] or ""))],
            _kind(label(row["status"]), row["stars"]),
            row["stars"],
            row["happened_at"],
            row["earliest"],
        )
        for row in accepted(frame, summary).with_columns(earliest=earliest_time()).iter_rows(named=True)
    ]


def _kind(status: str, stars: float | None) -> Kind:
    """Maps a reading status to a kind. A status that the reader made up means want-to-read, unless it is rated."""
    if status in _GIVEN_UP:
        return Kind.DISMISS
    return Kind.READ if status in _READ or stars else Kind.WANT
