"""Reads xlsx, xlsb, xls and ods workbooks. It runs in the child process that `read_confined` starts."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from itertools import islice

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from fairshelf.common.errors import InvalidError, quoted
from fairshelf.imports.formats.confinement import confine
from fairshelf.imports.formats.limits import MIB, Limits
from fairshelf.imports.formats.rows import Row, cell_text

_MEMORY_PER_BYTE = 5
_USED_RANGE = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,7})"')
_SHEET_HEAD_BYTES = 4096


def read_workbook(limits: Limits, content: bytes, sheet: str | None) -> Iterator[Row]:
    _confine(len(content), None)
    try:
        if content.startswith(b"PK"):
            archive = zipfile.ZipFile(io.BytesIO(content))
            # A part that is larger than it declares runs into the limits that its declared size sets.
            size = sum(part.file_size for part in archive.infolist())
            limits.check_bytes(size)
            _confine(size, _furthest_cell(archive))
        chosen = _chosen_sheet(CalamineWorkbook.from_filelike(io.BytesIO(content)), sheet)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        raise InvalidError(
            "The file is not a workbook that can be read. Unpack it, or save it as xlsx or CSV."
        ) from None
    if chosen.start is None:
        return
    # Calamine's rows start at the sheet's first row, but their cells start at the first column in use.
    margin = [""] * chosen.start[1]
    for line, row in enumerate(chosen.iter_rows(), 1):
        if row.count("") < len(row):
            yield line, margin + [cell_text(value) for value in row]


def _confine(size: int, furthest_cell: str | None) -> None:
    """Limits this process, since calamine builds a sheet's whole rectangle and copies shared text into each cell."""
    where = f"the last is {furthest_cell}" if furthest_cell else "Ctrl+End goes to the last"
    confine(
        _MEMORY_PER_BYTE * size,
        size // MIB,
        f"Look for a stray cell far from the table ({where}), or long text repeated in many cells. "
        "Delete it, or copy the table to a new workbook.",
    )


def _furthest_cell(archive: zipfile.ZipFile) -> str | None:
    """Returns the bottom right cell of the largest range that any xlsx sheet declares."""
    corners = []
    for part in archive.infolist():
        if part.filename.startswith("xl/worksheets/"):
            with archive.open(part) as file:
                corners += _USED_RANGE.findall(file.read(_SHEET_HEAD_BYTES))
    corner = max(corners, key=lambda corner: 26 ** len(corner[0]) * int(corner[1]), default=None)
    return b"".join(corner).decode() if corner else None


def _chosen_sheet(book: CalamineWorkbook, name: str | None) -> CalamineSheet:
    named = (book.get_sheet_by_name(each) for each in book.sheet_names if not name or each == name)
    filled = list(islice((sheet for sheet in named if name or sheet.height), 2))
    if len(filled) != 1:
        raise InvalidError(f"The workbook has the sheets {quoted(book.sheet_names)}. Choose one with --sheet.")
    return filled[0]
