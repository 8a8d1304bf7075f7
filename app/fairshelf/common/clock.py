"""The store counts time in whole microseconds since 1970, which compare exactly on every database."""

import time
from datetime import UTC, datetime, timedelta

SECOND = 1_000_000
UNDATED = -(2**62)
"""Stands in for a missing time where a number is needed. It sorts before every real time."""
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def now() -> int:
    return time.time_ns() // 1000


def from_datetime(moment: datetime) -> int:
    """Converts a datetime to microseconds since 1970. A naive datetime is taken as UTC."""
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)


def to_datetime(moment: int | None) -> datetime | None:
    return None if moment is None else _EPOCH + timedelta(microseconds=moment)
