"""Reads MARC records as rows of text. It runs in the child process that `read_confined` starts."""

from collections.abc import Iterator

from fairshelf.imports.formats.confinement import confine
from fairshelf.imports.formats.limits import MIB, Limits
from fairshelf.imports.formats.rows import Row, cell_text

_SECONDS_PER_MIB = 5


def read_marc_rows(limits: Limits, content: bytes, id_field: str, encoding: str | None) -> Iterator[Row]:
    from fairshelf.imports.formats.marc import read_marc

    cause = "A record is far larger than MARC allows. Export the file again."
    confine(0, _SECONDS_PER_MIB * len(content) // MIB, cause)
    for number, book in read_marc(content, id_field, encoding):
        limits.check_rows(number)
        if number == 1:
            yield 0, list(book)
        yield number, [cell_text(value) for value in book.values()]
