"""Turns one row of a books file into a book's fields."""

import html
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, partial
from hashlib import blake2b
from typing import Any

import polars as pl

from fairshelf.domain.isbns import core, valid_isbn
from fairshelf.domain.people import authors_and_illustrators
from fairshelf.domain.records import LIST_SEPARATOR
from fairshelf.domain.series import Volume, read_position, series_key, volumes_in_name, volumes_in_title
from fairshelf.domain.text import label
from fairshelf.imports import cells
from fairshelf.imports.books.age_columns import AGE_COLUMNS
from fairshelf.imports.checks import distinct
from fairshelf.imports.headings import field_of
from fairshelf.imports.names import NameSplitter

DERIVED_ID_PREFIX = "b-"

_PROSE = ("title", "authors", "illustrators", "series", "genres", "publisher", "description")
_NEVER_WORDS = (
    "series",
    "series_position",
    "series_end",
    "illustrators",
    "year",
    "isbn",
    "isbn13",
    *AGE_COLUMNS,
    "language",
    "publisher",
    "genres",
    "image_url",
)
_ENTITY = re.compile(r"&#?\w+;")
_CALIBRE_NO_DATE = "0101-01-01"


class RowReader:
    """Reads rows by conventions detected for each whole column, and records the cells that it had to leave out."""

    def __init__(self, frame: pl.DataFrame) -> None:
        bars = {
            name: "marc_record" in frame or frame[name].str.contains(LIST_SEPARATOR, literal=True).any()
            for name in ("authors", "illustrators", "genres", "tags")
            if name in frame
        }
        self._splitters: dict[str, Callable[[str], list[str]]] = {
            name: partial(cells.split_list, bars_only=has_bars)
            if name in ("genres", "tags")
            else cache(NameSplitter(distinct(frame[name]), has_bars).split)
            for name, has_bars in bars.items()
        }
        ids = distinct(frame["book_id"]) if "book_id" in frame else []
        self._whole_ids = cells.whole_ids(ids)
        self._id_is_isbn = cells.holds_isbns(ids)
        self._never_words = [column for column in frame.columns if field_of(column) in _NEVER_WORDS]
        self.derives_ids = "book_id" not in frame
        self.left_out: dict[str, list[tuple[int, str]]] = defaultdict(list)

    def read(self, line: int, row: dict[str, Any]) -> dict[str, Any]:
        for name in self._never_words:
            if row[name] and row[name].lower() in cells.NO_VALUE:
                row[name] = None
        for name in row.keys() & _PROSE:
            if row[name] and "&" in row[name]:
                row[name] = _ENTITY.sub(lambda found: html.unescape(found[0]), row[name])
        for name, split in self._splitters.items():
            row[name] = split(row[name] or "")
        if row.get("authors"):
            row["authors"], illustrators = authors_and_illustrators(row["authors"])
            if illustrators:
                row["illustrators"] = row.get("illustrators", []) + illustrators
        if row.get("title"):
            row["title"] = " ".join(row["title"].split())
        if "hidden" in row and row["hidden"] is None:
            del row["hidden"]
        self._series(row)
        self._year(line, row)
        self._isbns_and_id(line, row)
        return row

    def _series(self, row: dict[str, Any]) -> None:
        """Takes the series from its own cell or else from the title. A number in its own cell wins over both."""
        named = _volumes_in_cell(row.get("series"))
        in_title = volumes_in_title(row.get("title") or "")
        if named and series_key(named[0].series) not in (series_key(each.series) for each in in_title):
            in_title = []
        by_series: dict[str, Volume] = {}
        for volume in named + in_title + _volumes_in_cell(row.get("other_series")):
            earlier = by_series.setdefault(series_key(volume.series), volume)
            if earlier.first is None:
                by_series[series_key(volume.series)] = volume._replace(series=earlier.series)
        main, *rest = by_series.values() or [Volume("")]
        if main.series or "series" in row:
            row["series"] = main.series or None
        if rest or "other_series" in row or (main.series and main.first is not None):
            row["other_series"] = list(map(str, rest))
        if text := row.get("series_position"):
            # Calibre numbers every book 1, even outside a series. Text that is no number is left to be refused.
            first, last = read_position(text.replace(",", ".")) or (text, None)
            is_stray = "series" in row and not main.series and first == 1 and not last
            row["series_position"] = None if is_stray else first
            row["series_end"] = row.get("series_end") or last or (main.last if main.first == first else None)
        elif main.first is not None or "series_position" in row:
            row["series_position"], row["series_end"] = main.first, main.last

    def _year(self, line: int, row: dict[str, Any]) -> None:
        if text := row.get("year"):
            found = re.fullmatch(r"(-?\d{1,4})(?:[.,]0+)?", text) or re.search(
                r"(?<!\d)([12]\d{3})(?!\d)", text.replace(",", "")
            )
            if not found and not text.startswith(_CALIBRE_NO_DATE):
                self.left_out["years that could not be read"].append((line, text))
            # Zero is how several systems write an unknown year.
            row["year"] = (found and int(found[1])) or None

    def _isbns_and_id(self, line: int, row: dict[str, Any]) -> None:
        given = [
            text
            for name in ("isbn", "isbn13", "other_isbns")
            for text in re.split(r"[|;]|, ", row.get(name) or "")
            if text.strip()
        ]
        if "other_isbns" in row:
            row["other_isbns"] = []
        book_id = self._whole_ids.get(row.get("book_id") or "", row.get("book_id"))
        from_id = cells.repaired_isbn(book_id) if book_id and self._id_is_isbn else None
        isbns = [isbn for text in given if (isbn := cells.repaired_isbn(text.strip()))] + ([from_id] if from_id else [])
        if given and not isbns:
            self.left_out["ISBNs that are mistyped, rounded or placeholders"].append((line, given[0]))
        # A row that is blank clears the ISBN, but one whose ISBN can't be read leaves it.
        if isbns or (not given and row.keys() & {"isbn", "isbn13"}):
            row["isbn"] = isbns[0] if isbns else None
            if others := list({core(isbn): isbn for isbn in isbns if core(isbn) != core(isbns[0])}.values()):
                row["other_isbns"] = others
        else:
            row.pop("isbn", None)
        row.pop("isbn13", None)
        if not self.derives_ids:
            row["book_id"] = from_id if from_id and book_id and not valid_isbn(book_id) else book_id
        elif isbns or not row.get("title"):
            row["book_id"] = isbns[0] if isbns else None
        else:
            row["book_id"] = derived_id(row["title"], row.get("authors", []))


def _volumes_in_cell(cell: str | None) -> list[Volume]:
    return [volume for text in cells.split_list(cell or "", bars_only=True) for volume in volumes_in_name(text)]


def derived_id(title: str, authors: Sequence[str]) -> str:
    """Makes a stable id from a book's title and authors, for a file that gives none."""
    return DERIVED_ID_PREFIX + blake2b("\n".join(map(label, [title, *authors])).encode(), digest_size=7).hexdigest()
