"""Reads each kind of file as rows of text, with their line numbers."""

import csv
import gzip
import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import count, islice
from typing import Any

from fairshelf.errors import InvalidError, TooLargeError, quoted
from fairshelf.files.options import ImportOptions
from fairshelf.records import LIST_SEPARATOR

Batch = tuple[Sequence[int], list[Sequence[str]]]

MOST_BYTES = 2**31
_ROWS_IN_BATCH = 50_000
_SAMPLE_CHARACTERS = 50_000
_SEPARATORS = ",;\t|"
_MOST_CELL_CHARACTERS = 10**6


def unpacked(content: bytes) -> bytes:
    try:
        if content.startswith(b"\x1f\x8b"):
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MOST_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise InvalidError("The gzip file is damaged or cut short. Copy it again.") from None
    _check_size(len(content))
    return content


def read_batches(content: bytes, options: ImportOptions) -> Iterator[Batch]:
    """The form is told from the content, since a pipe or an upload has no name."""
    if content.startswith(b"PAR1"):
        return _parquet(content)
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _workbook(content, options.sheet)
    if re.match(rb"\d{5}[a-z ]{4}.22\d{5}|(\xef\xbb\xbf)?\s*<(\?xml|(\w+:)?(collection|record)\b)", content):
        from fairshelf.files.marc import read_marc

        return _records(read_marc(content, options.marc_id))
    text = _text(content, options.encoding)
    head = text.read(_SAMPLE_CHARACTERS).split("\n")
    text.seek(0)
    return _records(_json_lines(text)) if "".join(head).lstrip().startswith("{") else _delimited(text, head)


def _check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise TooLargeError(f"A file can be at most {MOST_BYTES // 2**30} GiB once unpacked. Split it.")


def _text(content: bytes, encoding: str | None) -> io.TextIOWrapper:
    import chardet

    encoding = encoding or chardet.detect(content, max_bytes=max(len(content), 1))["encoding"]
    if encoding is None:
        raise InvalidError("The file is not text, a workbook, Parquet or MARC. If it is text, give --encoding.")
    try:
        return io.TextIOWrapper(io.BytesIO(content), encoding)
    except LookupError:
        raise InvalidError(f"--encoding {encoding!r} is not known. Try utf-8, cp1252 or utf-16.") from None


def _delimited(text: io.TextIOWrapper, head: list[str]) -> Iterator[Batch]:
    csv.field_size_limit(_MOST_CELL_CHARACTERS)
    reader = csv.reader(text, delimiter=_separator(head), skipinitialspace=True, strict=True)
    while True:
        lines, rows, line = [], list[Sequence[str]](), reader.line_num
        try:
            for row in islice(reader, _ROWS_IN_BATCH):
                lines.append(line + 1)
                rows.append(row)
                line = reader.line_num
        except csv.Error as error:
            raise InvalidError(
                f"The row on line {line + 1} has a stray or unclosed quotation mark ({error})."
            ) from None
        if not rows:
            return
        yield lines, rows


def _separator(head: list[str]) -> str:
    """The one that gives an early line several cells, and most of the lines after it as many."""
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


def _json_lines(text: Iterable[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(text, 1):
        if line.strip():
            try:
                yield number, dict(json.loads(line).items())
            except (ValueError, AttributeError, RecursionError):
                raise InvalidError(f"Line {number} is not a JSON object. JSON Lines has one on each line.") from None


def _records(records: Iterable[tuple[int, dict[str, Any]]]) -> Iterator[Batch]:
    """The header is every name that any record has, so the rows wait until all are read."""
    names: dict[str, None] = {}
    lines, rows = [0], list[Sequence[str]]()
    for line, record in records:
        names |= dict.fromkeys(record)
        lines.append(line)
        rows.append([_cell(record.get(name)) for name in names])
    yield lines, [list(names), *rows]


def _parquet(content: bytes) -> Iterator[Batch]:
    import polars as pl

    try:
        frame = pl.read_parquet(content)
    except pl.exceptions.PolarsError:
        raise InvalidError("The Parquet file is damaged or cut short. Copy it again.") from None
    yield [0], [frame.columns]
    for start, part in zip(count(1, _ROWS_IN_BATCH), frame.iter_slices(_ROWS_IN_BATCH)):
        yield range(start, start + len(part)), [[_cell(value) for value in row] for row in part.iter_rows()]


def _workbook(content: bytes, sheet: str | None) -> Iterator[Batch]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if content.startswith(b"PK"):
            _check_size(sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist()))
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        filled = [
            name for name in book.sheet_names if name == sheet or (not sheet and book.get_sheet_by_name(name).height)
        ]
        if len(filled) != 1:
            raise InvalidError(f"The workbook has the sheets {quoted(book.sheet_names)}. Choose one with --sheet.")
        rows = book.get_sheet_by_name(filled[0]).to_python(skip_empty_area=False)
    except (CalamineError, zipfile.BadZipFile):
        raise InvalidError(
            "The file is not a workbook that can be read. Unpack it, or save it as xlsx or CSV."
        ) from None
    yield range(1, len(rows) + 1), [[_cell(value) for value in row] for row in rows]


def _cell(value: Any) -> str:
    """A typed value as a person would have typed it."""
    if value is None or value != value:
        return ""
    if isinstance(value, list):
        # The closing bar says that the values are already told apart, whatever commas they hold.
        return "".join(_cell(each) + LIST_SEPARATOR for each in value)
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value.isoformat() if isinstance(value, date) else str(value).encode(errors="replace").decode()
