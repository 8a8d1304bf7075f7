"""Rows of text, and the batches in which they are passed on."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from typing import Any

from fairshelf.domain.records import LIST_SEPARATOR
from fairshelf.imports.formats.limits import MOST_COLUMNS, Limits, check_columns

Row = tuple[int, Sequence[str]]
"""A line number and its cells."""
Batch = tuple[Sequence[int], list[Sequence[str]]]

CELLS_IN_BATCH = 200_000
"""Batches are sized by their cells, so that wide rows take no more memory than narrow ones."""


def batched(source: Iterable[Row]) -> Iterator[Batch]:
    lines, rows, cells = [], [], 0
    for line, row in source:
        lines.append(line)
        rows.append(row)
        if (cells := cells + len(row)) >= CELLS_IN_BATCH:
            yield lines, rows
            lines, rows, cells = [], [], 0
    if rows:
        yield lines, rows


def within_limits(batches: Iterable[Batch], limits: Limits) -> Iterator[Batch]:
    all_rows, all_cells = 0, 0
    for lines, rows in batches:
        widths = list(map(len, rows))
        all_rows, all_cells = all_rows + len(rows), all_cells + sum(widths)
        # The header is not counted, and a cell counts as the separator that it would take in CSV.
        limits.check_rows(all_rows - 1)
        limits.check_bytes(all_cells)
        if max(widths) > MOST_COLUMNS:
            for line, row in zip(lines, rows, strict=True):
                # A spreadsheet may pad its rows with thousands of blank cells.
                if any(row[MOST_COLUMNS:]):
                    check_columns(len(row), f"Line {line}")
            rows = [row[:MOST_COLUMNS] for row in rows]
        yield lines, rows


def cell_text(value: Any) -> str:
    """Converts a typed value to the text that a person would have entered for it."""
    if value is None or value != value:
        return ""
    if isinstance(value, list):
        # A trailing bar marks the cell as already split, so that commas within its values are left alone.
        return "".join(cell_text(each) + LIST_SEPARATOR for each in value)
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value.isoformat() if isinstance(value, date) else str(value).encode(errors="replace").decode()
