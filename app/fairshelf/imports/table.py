"""Reads a file in batches, as columns of trimmed text that are named after Fairshelf's fields."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from operator import itemgetter

import polars as pl

from fairshelf.common.errors import InvalidError, quoted
from fairshelf.imports.formats import read_batches
from fairshelf.imports.formats.limits import Limits, limits_for
from fairshelf.imports.formats.packing import unpacked
from fairshelf.imports.formats.rows import Batch
from fairshelf.imports.headings import Layout
from fairshelf.imports.options import ImportOptions
from fairshelf.imports.summary import Summary

LINE = "line number"
FORMULA_START = "[=+\\-@\t\r]"

_MOST_TITLE_ROWS = 20
_FOOTER = re.compile(r"((grand )?totals?|sum):?|```|\(\d+ rows?\)", re.IGNORECASE)


class Table:
    def __init__(
        self, content: bytes, layout: Layout, options: ImportOptions, summary: Summary, limits: Limits | None = None
    ) -> None:
        self._limits = limits or limits_for(len(content))
        self._content, self._options, self._summary = unpacked(content, self._limits), options, summary
        self._batches = _read(self._content, options, self._limits)
        lines, rows = next(self._batches, ([], []))
        if options.columns:
            self.headings, start = options.columns.split(","), 0
        else:
            start = _header_place(rows[:_MOST_TITLE_ROWS], layout, options.column) + 1
            self.headings = [heading.strip() for heading in rows[start - 1]]
        self.places = layout.match(self.headings, options.column)
        if missing := layout.missing(self.places, options.column):
            raise InvalidError(f"--columns lacks {quoted(missing)}.")
        self._batches = chain([(lines[start:], rows[start:])], self._batches)
        summary.ignored_columns = [
            name for place, name in enumerate(self.headings) if name and place not in self.places.values()
        ]

    def frames(self) -> Iterator[pl.DataFrame]:
        """Yields a frame for each batch. Blank cells are null, and blank rows and repeated headers are left out."""
        width, fields = len(self.headings), list(self.places)
        for batch, following in pairwise(chain(self._batches, [None])):
            assert batch
            lines, rows = batch if following else self._without_footer(*batch)
            widths = set(map(len, rows))
            if max(widths, default=0) > width:
                for line, row in zip(lines, rows, strict=True):
                    if "".join(row[width:]).strip():
                        self._summary.refuse(
                            line, f"it has more than the header's {width} cells; is a separator unquoted?"
                        )
            narrowest = min(widths, default=0)
            cells = {field: _column(rows, place, narrowest) for field, place in self.places.items()}
            frame = pl.DataFrame({**cells, LINE: lines}, {**dict.fromkeys(fields, pl.String), LINE: pl.Int32})
            frame = frame.with_columns(_cleaned(frame[field]) for field in fields)
            is_header = pl.all_horizontal(
                pl.col(field).eq_missing(self.headings[place]) for field, place in self.places.items()
            )
            yield frame.filter(pl.any_horizontal(pl.col(fields).is_not_null()), ~is_header)

    def whole(self) -> pl.DataFrame:
        return pl.concat(self.frames())

    def settle_refusals(self) -> None:
        """Stops the import if rows were refused, unless they may be skipped. Call it before anything is written."""
        refusals, options = self._summary.refusals, self._options
        if not refusals:
            return
        # A sync would take a refused row for one that the file no longer has.
        if options.sync or not options.skip_bad_rows:
            remedy = "" if options.sync else ", or take the good ones with --skip-bad-rows FILE"
            verdict = f"Nothing was imported. Mend the refused rows ({len(refusals):,}){remedy}."
            raise InvalidError("\n".join([verdict, *self._summary.first_refusals()]))
        rows = chain.from_iterable(zip(*batch, strict=True) for batch in _read(self._content, options, self._limits))
        self._summary.refused_rows = [
            ["refused because", *self.headings],
            *([refusals[line], *row] for line, row in rows if line in refusals),
        ]

    def _without_footer(self, lines: Sequence[int], rows: list[Sequence[str]]) -> Batch:
        last = next((place for place in reversed(range(len(rows))) if "".join(rows[place]).strip()), None)
        if last is None or not _FOOTER.fullmatch(rows[last][0].strip()):
            return lines, rows
        if len(rows[last]) == len(self.headings) and all(rows[last]):
            return lines, rows
        self._summary.notes.append(f"Line {lines[last]} was taken for a footer, and left out.")
        return lines[:last], rows[:last]


def _read(content: bytes, options: ImportOptions, limits: Limits) -> Iterator[Batch]:
    try:
        yield from read_batches(content, options, limits)
    except UnicodeError as error:
        raise InvalidError(f"The file's text can't be decoded ({error}). Give its --encoding.") from None


def _column(rows: Sequence[Sequence[str]], place: int, narrowest: int) -> list[str]:
    if place < narrowest:
        return list(map(itemgetter(place), rows))
    return [row[place] if place < len(row) else "" for row in rows]


def _header_place(rows: Sequence[Sequence[str]], layout: Layout, chosen: Sequence[str]) -> int:
    """Returns the index of the header: the early row that names the most fields. Title rows above it are skipped."""
    matches = [layout.match(row, chosen) for row in rows]
    filled = [place for place, row in enumerate(rows) if "".join(row).strip()]
    if not filled:
        raise InvalidError("The file is empty.")
    best = max(filled, key=lambda place: len(matches[place]))
    if missing := layout.missing(matches[best], chosen):
        example = ",".join(group[0] for group in layout.required)
        raise InvalidError(
            f"No column is known as {quoted(missing)}; the file starts with {quoted(rows[best], 8)}. Map a heading "
            "with --column FIELD=HEADING or, if there is no header, name the columns in order, "
            f"as in --columns {example}."
        )
    return best


def _cleaned(cells: pl.Series) -> pl.Series:
    cells = cells.str.strip_chars()
    # Spreadsheets and exports keep text as text by writing ="0123" or '=text.
    if cells.str.contains("^[=']").any():
        cells = cells.str.replace('^="(.*)"$', "$1").str.replace(f"^'('*{FORMULA_START})", "$1")
    return cells.replace("", None)
