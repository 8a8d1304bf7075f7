"""Reads Parquet. It runs in the child process that `read_confined` starts."""

from collections.abc import Iterator

from fairshelf.common.errors import InvalidError
from fairshelf.imports.formats.confinement import confine
from fairshelf.imports.formats.limits import MIB, Limits, check_columns
from fairshelf.imports.formats.rows import Row, cell_text

_MEMORY_PER_BYTE = 2


def read_parquet(limits: Limits, content: bytes) -> Iterator[Row]:
    import polars as pl

    cause = "It has very long or much repeated values. Leave out the columns that aren't needed, or save it as CSV."
    # The metadata doesn't say how much text there is, so there is room for as much as the file may hold.
    confine(_MEMORY_PER_BYTE * limits.most_bytes, limits.most_bytes // MIB, cause)
    try:
        # The column names and the row count come from the file's metadata, so no data is read yet.
        names = list(pl.read_parquet_schema(content))
        check_columns(len(names), "The file")
        height = pl.scan_parquet(content).select(pl.len()).collect().item()
        limits.check_rows(height)
        limits.check_bytes(height * len(names))
        frame = pl.read_parquet(content)
    except pl.exceptions.PolarsError:
        raise InvalidError("The Parquet file is damaged or cut short. Copy it again.") from None
    yield 0, names
    for line, row in enumerate(frame.iter_rows(), 1):
        yield line, [cell_text(value) for value in row]
