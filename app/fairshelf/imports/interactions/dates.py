"""Parses dates in their usual formats. Whether the day or the month comes first is decided for a whole column."""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Literal

import polars as pl
from dateutil import parser

from fairshelf.common import clock
from fairshelf.common.errors import InvalidError

_DAY = 86_400
_EPOCH = date(1970, 1, 1)
_SPREADSHEET_EPOCH = date(1899, 12, 30)
_TIME = (
    r"(?i)^(?<day>.*?)(?:(?:T|,? +(?:at )?)(?<hour>[01]?\d|2[0-3]):(?<minute>[0-5]\d)"
    r"(?::(?<second>[0-5]\d(?:[.,]\d+)?))? ?(?<half>[ap]m)?"
    r" ?(?<utc>Z|UTC|GMT)?(?:(?<sign>[+-])(?<zone_hour>[01]\d):?(?<zone_minute>[0-5]\d)?)?)?$"
)
_NUMERIC = re.compile(r"(\d{1,2})([./-]) ?(\d{1,2})\2 ?(\d{4}|\d{2})")


def split_moments(cells: pl.Series) -> pl.DataFrame:
    """Splits timestamps into `day` as text, `microseconds` since its start in UTC, and `has_zone`.

    `read_days` parses the days afterwards.
    """
    if cells.null_count() == len(cells):
        return pl.DataFrame({"day": cells, "microseconds": cells.cast(pl.Int64), "has_zone": cells.is_not_null()})
    text, field = pl.col("text"), pl.col("parts").struct.field

    def number(name: str) -> pl.Expr:
        return field(name).str.replace(",", ".", literal=True).cast(pl.Float64).fill_null(0)

    half = field("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then(number("hour")).otherwise(number("hour") % 12 + 12 * (half == "pm"))
    zone = (number("zone_hour") * 60 + number("zone_minute")) * pl.when(field("sign") == "-").then(-1).otherwise(1)
    count = text.cast(pl.Float64, strict=False)
    since_1970 = pl.when(count.is_between(1e8, 1e10)).then(count).when(count.is_between(1e11, 1e13)).then(count / 1000)
    frame = cells.alias("text").to_frame().with_columns(since_1970=since_1970)
    frame = frame.with_columns(parts=pl.when(pl.col("since_1970").is_null()).then(text).str.extract_groups(_TIME))
    seconds = pl.coalesce("since_1970", (hour * 60 + number("minute") - zone) * 60 + number("second"))
    day = pl.when(pl.col("since_1970").is_null()).then(pl.coalesce(field("day"), text)).otherwise(pl.lit(str(_EPOCH)))
    has_zone = pl.col("since_1970").is_not_null() | field("utc").is_not_null() | field("sign").is_not_null()
    return frame.select(day=day, microseconds=(seconds * clock.SECOND).round().cast(pl.Int64), has_zone=has_zone)


def read_days(days: Sequence[str], order: Literal["day-first", "month-first"] | None) -> dict[str, int | None]:
    """Maps each day's text to its start in microseconds since 1970, or to None if it is not a date."""
    numeric = {text: found for text in days if (found := _NUMERIC.fullmatch(text))}
    day_first = order == "day-first" if order else _day_comes_first(list(numeric.values()))
    starts: dict[str, int | None] = {}
    for text in days:
        try:
            starts[text] = round(_since_epoch(text, numeric.get(text), day_first).total_seconds()) * clock.SECOND
        except (ValueError, OverflowError):
            starts[text] = None
    return starts


def _day_comes_first(dates: Sequence[re.Match[str]]) -> bool:
    days_lead = any(int(found[1]) > 12 or found[2] == "." for found in dates)
    months_lead = any(int(found[3]) > 12 for found in dates)
    doubtful = [found[0] for found in dates if int(found[1]) != int(found[3])]
    if days_lead == months_lead and doubtful:
        raise InvalidError(
            f"In dates such as {doubtful[0]!r}, day or month could be first. Give --dates day-first or month-first."
        )
    return days_lead


def _since_epoch(text: str, numeric: re.Match[str] | None, day_first: bool) -> timedelta:
    if numeric:
        first, second, year = (int(numeric[group]) for group in (1, 3, 4))
        year += (2000 if year < 70 else 1900) * (year < 100)
        return (date(year, second, first) if day_first else date(year, first, second)) - _EPOCH
    if re.fullmatch(r"[2-6]\d{4}([.,]\d+)?", text):
        return _SPREADSHEET_EPOCH - _EPOCH + timedelta(float(text.replace(",", ".")))
    if found := re.fullmatch(r"(\d{4})([./-]?)(\d\d?)\2(\d\d?)", text):
        if not found[2] and len(text) < len("20240131"):
            raise ValueError
        return date(int(found[1]), int(found[3]), int(found[4])) - _EPOCH
    if not re.search("[A-Za-z]{3}", text) or ":" in text:
        raise ValueError
    # Two different defaults show whether the parser had to make up a part.
    defaults = datetime(2000, 1, 1, tzinfo=UTC), datetime(2001, 3, 3, tzinfo=UTC)
    one, other = (parser.parse(text, default=default, dayfirst=True).date() for default in defaults)
    if one != other:
        raise ValueError
    return one - _EPOCH
