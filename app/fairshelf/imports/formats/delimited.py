"""Reads CSV, and text with other separators."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import chain

from fairshelf.common.errors import InvalidError
from fairshelf.imports.formats.rows import CELLS_IN_BATCH, Batch
from fairshelf.imports.formats.text import blocks_of_lines, check_row_length

_SEPARATORS = ",;\t|"
_MOST_CELL_CHARACTERS = 10**6


def read_delimited(text: io.TextIOWrapper, head: list[str]) -> Iterator[Batch]:
    line = 1

    def blocks() -> Iterator[io.StringIO]:
        # Quoted line breaks let a row run on through many short lines, so the blocks that end no row are added up.
        unfinished = 0
        for block in blocks_of_lines(text):
            start = line
            yield io.StringIO(block)
            unfinished = unfinished + len(block) if line == start else 0
            check_row_length(unfinished, line)

    csv.field_size_limit(_MOST_CELL_CHARACTERS)
    reader = csv.reader(chain.from_iterable(blocks()), delimiter=_separator(head), skipinitialspace=True, strict=True)
    # The batches are filled here, since handing each row to `batched` makes a large file slower to read.
    lines, rows, cells = [], list[Sequence[str]](), 0
    try:
        for row in reader:
            if any(row):
                lines.append(line)
                rows.append(row)
                if (cells := cells + len(row)) >= CELLS_IN_BATCH:
                    yield lines, rows
                    lines, rows, cells = [], [], 0
            line = reader.line_num + 1
    except csv.Error as error:
        raise InvalidError(f"The row on line {line} has a stray or unclosed quotation mark ({error}).") from None
    if rows:
        yield lines, rows


def _separator(head: list[str]) -> str:
    """Detects the separator: the one that splits an early line into several cells, and most later lines likewise."""
    if head and (declared := re.fullmatch(r"sep=(.)\s*", head[0])):
        return declared[1]

    def regularity(separator: str) -> tuple[float, int]:
        widths = [
            len(row) for row in csv.reader(head, delimiter=separator, skipinitialspace=True) if "".join(row).strip()
        ]
        fits = [
            (
                (widths[start:].count(width) + sum(1 < other <= width for other in widths[start:]) / 2) / len(widths),
                width,
            )
            for start, width in enumerate(widths[:10])
            if width > 1
        ]
        return max(fits, default=(0, 0))

    return max(_SEPARATORS, key=regularity)
