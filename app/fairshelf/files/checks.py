"""Checks whole columns at once, and notes the lines that fail."""

from typing import Any

import polars as pl
from pydantic import TypeAdapter, ValidationError

from fairshelf.errors import explain, quoted
from fairshelf.files.summary import Summary
from fairshelf.files.table import LINE


def refuse(frame: pl.DataFrame, bad: pl.Expr, column: str, cause: str, summary: Summary) -> None:
    for line, value in frame.filter(bad).select(LINE, column).iter_rows():
        summary.refusals.setdefault(
            line, f"{column} is blank" if value is None else f"{column} {quoted([value])} {cause}"
        )


def check_values(frame: pl.DataFrame, column: str, rule: Any, summary: Summary) -> None:
    """Holds a required column to the same rule as HTTP, checking each distinct value once."""
    refuse(frame, pl.col(column).is_null(), column, "", summary)
    values = frame[column].drop_nulls().unique().to_list()
    try:
        TypeAdapter(list[rule]).validate_python(values)
    except ValidationError as error:
        causes = {values[int(cause["loc"][0])]: explain({**cause, "loc": [column]}) for cause in error.errors()}
        for line, value in frame.filter(pl.col(column).is_in(list(causes))).select(LINE, column).iter_rows():
            summary.refusals.setdefault(line, causes[value])
