"""Reads a file into columns of text, each row with its line number."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from fairshelf.errors import InvalidError, quoted

LINE = "line number"


@dataclass(frozen=True)
class Table:
    frame: pl.DataFrame
    """The known columns, trimmed, with blank cells as null, and LINE."""
    ignored: list[str]


def read_table(path: Path, required: Sequence[str], optional: Sequence[str]) -> Table:
    try:
        frame = pl.read_csv(path.read_bytes(), infer_schema=False)
    except pl.exceptions.PolarsError as error:
        raise InvalidError(f"{path.name} can't be read as CSV: {str(error).splitlines()[0]}") from None
    if missing := [name for name in required if name not in frame.columns]:
        raise InvalidError(
            f"{path.name} has no column {quoted(missing)}. Its first line names {quoted(frame.columns)}."
        )
    known = [name for name in (*required, *optional) if name in frame.columns]
    height = 1 + pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
    cells = frame.select(pl.col(known).str.strip_chars().replace("", None), (height.cum_sum() - height + 2).alias(LINE))
    return Table(
        cells.filter(pl.any_horizontal(pl.col(known).is_not_null())),
        [name for name in frame.columns if name not in known],
    )
