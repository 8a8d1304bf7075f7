"""Parses and repairs numbers, ids and lists as spreadsheets write them."""

import re
from collections.abc import Sequence

from fairshelf.domain.isbns import valid_isbn
from fairshelf.domain.records import LIST_SEPARATOR

NO_VALUE = ("na", "n/a", "#n/a", "nan", "null", "none", "unknown", "-", "\\n")
"""What programs write for a missing value. In a title or an id, these are taken literally."""
ROUNDED = re.compile(r"\d[.,]\d+e\+\d+", re.IGNORECASE)
"""A long number that a spreadsheet has turned into 9.78044E+12."""

_PLACEHOLDER = re.compile(r"(97[89])?((\d)\3{8}|012345678|123456789|987654321).|(\d)\4{12}")
_SHARE_OF_ISBNS = 0.8
_LEAST_TO_JUDGE = 5


def repaired_isbn(text: str) -> str | None:
    """Returns the ISBN, restoring leading zeros that a spreadsheet dropped.

    Returns None if it is invalid, or is a placeholder with a valid checksum.
    """
    text = text.removesuffix(".0").strip("[]")
    isbn = valid_isbn(text.zfill(10) if re.fullmatch(r"\d{6,8}[\dXx]", text) else text)
    return None if isbn and _PLACEHOLDER.fullmatch(isbn) else isbn


def holds_isbns(values: Sequence[str]) -> bool:
    """Returns whether a column's distinct values are ISBNs. One proves little: 1 in 11 numbers passes the checksum."""
    sample = values[:: len(values) // 1000 + 1]
    if len(sample) < _LEAST_TO_JUDGE:
        return bool(sample) and all(map(valid_isbn, sample))
    return sum(repaired_isbn(value) is not None for value in sample) >= _SHARE_OF_ISBNS * len(sample)


def whole_ids(values: Sequence[str]) -> dict[str, str]:
    """Maps ids such as 7.0 to 7 if all have that form, which shows that the column was converted to floats."""
    if all(re.fullmatch(r"\d+[.,]0", value) for value in values):
        return {value: value[:-2] for value in values}
    return {}


def split_list(cell: str, bars_only: bool) -> list[str]:
    parts = cell.split(LIST_SEPARATOR) if bars_only else re.split(r"[,;]", cell)
    return [part.strip() for part in parts if part.strip()]
