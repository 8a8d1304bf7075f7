"""Writes CSV that a spreadsheet opens as text, and that an import reads back as it was."""

import csv
import gzip
import io
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any

from fairshelf.domain.records import LIST_SEPARATOR
from fairshelf.imports.table import FORMULA_START

Rows = Iterator[Sequence[Any]]

_FORMULA = re.compile(f"'*{FORMULA_START}")


def joined(values: Sequence[str]) -> str:
    """Joins a list into one cell. A trailing bar keeps an import from splitting a single value at its commas."""
    return LIST_SEPARATOR.join(values) + LIST_SEPARATOR * (len(values) == 1 and ("," in values[0] or ";" in values[0]))


def write_sheet(path: Path, rows: Iterable[Sequence[Any]]) -> int:
    """Writes a CSV file, or standard output if the path is `-`. Returns the number of rows after the header."""
    count = -1
    with _opened(path) as file:
        writer = csv.writer(file)
        for row in rows:
            writer.writerow([f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row])
            count += 1
    return count


@contextmanager
def _opened(path: Path) -> Iterator[IO[str]]:
    if str(path) == "-":
        yield sys.stdout
        return
    # A temporary file is readable by its owner only, and is renamed into place only when complete.
    with NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.", delete=False) as draft:
        try:
            raw: Any = gzip.GzipFile(path.name, "wb", 5, draft) if path.suffix == ".gz" else draft
            # The byte order mark is how Excel knows UTF-8.
            with io.TextIOWrapper(raw, "utf-8-sig", newline="") as file:
                yield file
            draft.close()
            Path(draft.name).replace(path)
        finally:
            Path(draft.name).unlink(missing_ok=True)
