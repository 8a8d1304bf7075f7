"""Rows of text, and the batches in which they are passed on."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from typing import Any

from fairshelf.files.limits import MOST_COLUMNS, Limits, check_columns
from fairshelf.records import LIST_SEPARATOR

Row = tuple[int, Sequence[str]]
"""A line number and its cells."""
Batch = tuple[Sequence[int], list[Sequence[str]]]

_CELLS_IN_BATCH = 200_000


def batched(source: Iterable[Row], limits: Limits) -> Iterator[Batch]:
    """Batches are sized by their cells, so that wide rows take no more memory than narrow ones."""
    rest, all_rows, all_cells = iter(source), 0, 0
    while True:
        lines, rows, cells = [], [], 0
        for line, row in rest:
            if (width := len(row)) > MOST_COLUMNS:
                # A spreadsheet may pad its rows with thousands of blank cells.
                if any(row[MOST_COLUMNS:]):
                    check_columns(width, f"Line {line}")
                row = row[:MOST_COLUMNS]
            lines.append(line)
            rows.append(row)
            if (cells := cells + width) >= _CELLS_IN_BATCH:
                break
        if not rows:
            return
        all_rows, all_cells = all_rows + len(rows), all_cells + cells
        # The header is not counted, and a cell counts as the separator that it would take in CSV.
        limits.check_rows(all_rows - 1)
        limits.check_bytes(all_cells)
        yield lines, rows


def cell_text(value: Any) -> str:
    """A typed value as a person would have typed it."""
    if value is None or value != value:
        return ""
    if isinstance(value, list):
        # The closing bar says that the values are already told apart, whatever commas they hold.
        return "".join(cell_text(each) + LIST_SEPARATOR for each in value)
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value.isoformat() if isinstance(value, date) else str(value).encode(errors="replace").decode()
