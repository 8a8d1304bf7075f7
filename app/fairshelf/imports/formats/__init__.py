"""Reads each kind of file as rows of text, with their line numbers."""

import re
from collections.abc import Iterator

from fairshelf.common.errors import InvalidError
from fairshelf.imports.formats.confinement import read_confined
from fairshelf.imports.formats.delimited import read_delimited
from fairshelf.imports.formats.json_lines import read_json_lines
from fairshelf.imports.formats.limits import Limits
from fairshelf.imports.formats.marc_rows import read_marc_rows
from fairshelf.imports.formats.parquet import read_parquet
from fairshelf.imports.formats.rows import Batch, batched, within_limits
from fairshelf.imports.formats.text import decoded
from fairshelf.imports.formats.workbook import read_workbook
from fairshelf.imports.options import ImportOptions

_SAMPLE_CHARACTERS = 50_000
_MARC = re.compile(rb"\d{5}[a-z ]{4}.22\d{5}|(\xef\xbb\xbf)?\s*<(\?xml|(\w+:)?(collection|record)\b)")


def read_batches(content: bytes, options: ImportOptions, limits: Limits) -> Iterator[Batch]:
    """Reads a file as batches of rows. The format is detected from the content: a pipe or an upload has no name."""
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return read_confined(read_workbook, limits, content, options.sheet)
    is_parquet = content.startswith(b"PAR1")
    if is_parquet or _MARC.match(content):
        if not limits.takes_bulk_formats:
            raise InvalidError(
                f"Parquet, MARC and XML aren't taken for {limits.scope}. Send the CSV that was exported."
            )
        if is_parquet:
            return read_confined(read_parquet, limits, content)
        return read_confined(read_marc_rows, limits, content, options.marc_id, options.encoding)
    text = decoded(content, options.encoding)
    head = text.read(_SAMPLE_CHARACTERS).split("\n")
    text.seek(0)
    is_json = "".join(head).lstrip().startswith("{")
    return within_limits(batched(read_json_lines(text, limits)) if is_json else read_delimited(text, head), limits)
