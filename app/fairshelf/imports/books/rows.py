"""Turns one row of a books file into a book's fields."""

import html
import re
from collections import defaultdict
from collections.abc import Sequence
from hashlib import blake2b
from typing import Any

import polars as pl

from fairshelf.domain.isbns import core, valid_isbn
from fairshelf.domain.records import LIST_SEPARATOR
from fairshelf.domain.text import label
from fairshelf.imports import cells
from fairshelf.imports.books.age_columns import AGE_COLUMNS
from fairshelf.imports.checks import distinct
from fairshelf.imports.headings import field_of

_PROSE = ("title", "authors", "series", "genres", "publisher", "description")
_NEVER_WORDS = (
    "series",
    "series_position",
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
_SERIES_IN_TITLE = re.compile(r"\(([^()]+?),? +#(\d+(?:\.\d+)?)?[^()]*\)$")
_SERIES_IN_CELL = re.compile(
    r"(?:Book (\d+(?:\.\d+)?) of \d+|Part of): (.+?)(?: \(\d+ books\))?", re.DOTALL | re.IGNORECASE
)


class RowReader:
    """Reads rows by conventions detected for each whole column, and records the cells that it had to leave out."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self._bars = {
            name: frame[name].str.contains(LIST_SEPARATOR, literal=True).any()
            for name in ("authors", "genres", "tags")
            if name in frame
        }
        self._inverted = "authors" in frame and cells.names_are_inverted(distinct(frame["authors"]))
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
        for name, bars in self._bars.items():
            text = row[name] or ""
            row[name] = (
                cells.split_names(text, bars, self._inverted) if name == "authors" else cells.split_list(text, bars)
            )
        if row.get("title"):
            row["title"] = " ".join(row["title"].split())
        if "hidden" in row and row["hidden"] is None:
            del row["hidden"]
        self._series(row)
        self._year(line, row)
        self._isbns_and_id(line, row)
        return row

    def _series(self, row: dict[str, Any]) -> None:
        if row.get("series_position"):
            row["series_position"] = row["series_position"].lstrip("#").replace(",", ".")
        if "series" not in row and (found := _SERIES_IN_TITLE.search(row.get("title") or "")):
            row["series"], place = found[1], found[2]
        elif row.get("series") and (found := _SERIES_IN_CELL.fullmatch(row["series"])):
            row["series"], place = found[2], found[1]
        else:
            return
        row["series_position"] = row.get("series_position") or place

    def _year(self, line: int, row: dict[str, Any]) -> None:
        if text := row.get("year"):
            found = re.fullmatch(r"(-?\d{1,4})(?:[.,]0+)?", text) or re.search(
                r"(?<!\d)([12]\d{3})(?!\d)", text.replace(",", "")
            )
            if not found:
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


def derived_id(title: str, authors: Sequence[str]) -> str:
    """Makes a stable id from a book's title and authors, for a file that gives none."""
    return "b-" + blake2b("\n".join(map(label, [title, *authors])).encode(), digest_size=7).hexdigest()
