"""Checks whole columns at once, and notes the lines that fail."""

from typing import Any

import polars as pl
from pydantic import TypeAdapter, ValidationError

from fairshelf.common.errors import InvalidError, explain, quoted
from fairshelf.imports.options import ImportOptions
from fairshelf.imports.summary import Summary
from fairshelf.imports.table import LINE

_PLAUSIBLE_REMOVAL = 0.2


def refuse(frame: pl.DataFrame, bad: pl.Expr, column: str, cause: str, summary: Summary) -> None:
    for line, value in frame.filter(bad).select(LINE, column).iter_rows():
        summary.refuse(line, f"{column} is blank" if value is None else f"{column} {quoted([value])} {cause}")


def check_values(frame: pl.DataFrame, column: str, rule: Any, summary: Summary) -> None:
    """Validates a required column by the same rule as the HTTP API, checking each distinct value once."""
    refuse(frame, pl.col(column).is_null(), column, "", summary)
    values = distinct(frame[column])
    try:
        TypeAdapter(list[rule]).validate_python(values)
    except ValidationError as error:
        causes = {values[int(cause["loc"][0])]: explain({**cause, "loc": [column]}) for cause in error.errors()}
        for line, value in frame.filter(pl.col(column).is_in(list(causes))).select(LINE, column).iter_rows():
            summary.refuse(line, causes[value])


def distinct(column: pl.Series) -> list[str]:
    return column.drop_nulls().unique(maintain_order=True).to_list()


def accepted(frame: pl.DataFrame, summary: Summary) -> pl.DataFrame:
    return frame.filter(~pl.col(LINE).is_in(list(summary.refusals))) if summary.refusals else frame


def check_removal(count: int, total: int, action: str, options: ImportOptions) -> None:
    """Refuses a sync that would remove too much, since a truncated feed looks just like a mass withdrawal."""
    if count > max(_PLAUSIBLE_REMOVAL * total, 1) and not options.force:
        raise InvalidError(
            f"Nothing was imported: --sync would {action.format(count, total)}. If that is right, add --force."
        )
