"""Reads JSON Lines."""

import io
import json
from collections.abc import Iterator
from itertools import chain
from typing import Any

from fairshelf.common.errors import InvalidError
from fairshelf.imports.formats.limits import Limits, check_columns
from fairshelf.imports.formats.rows import Row, cell_text
from fairshelf.imports.formats.text import blocks_of_lines


def read_json_lines(text: io.TextIOWrapper, limits: Limits) -> Iterator[Row]:
    """Yields a header and then the rows. The header has every key of any record, so a first pass collects them."""
    keys: dict[str, Any] = {}
    for count, (line, record) in enumerate(_records(text), 1):
        limits.check_rows(count)
        if not record.keys() <= keys.keys():
            keys |= dict.fromkeys(record)
            check_columns(len(keys), f"With a column for each distinct key up to line {line}, the file")
    yield 0, list(keys)
    places = {key: place for place, key in enumerate(keys)}
    for line, record in _records(text):
        if record:
            row = [""] * len(places)
            for key, value in record.items():
                row[places[key]] = cell_text(value)
            yield line, row


def _records(text: io.TextIOWrapper) -> Iterator[tuple[int, dict[str, Any]]]:
    text.seek(0)
    for number, line in enumerate(chain.from_iterable(map(io.StringIO, blocks_of_lines(text))), 1):
        if line.strip():
            try:
                yield number, dict(json.loads(line).items())
            except (ValueError, AttributeError, RecursionError):
                raise InvalidError(f"Line {number} is not a JSON object. JSON Lines has one on each line.") from None
