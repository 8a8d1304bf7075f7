"""Decodes text, and hands it out in whole lines of bounded length."""

import io
from collections.abc import Iterator

from fairshelf.common.errors import InvalidError, TooLargeError
from fairshelf.imports.formats.limits import MOST_ROW_CHARACTERS

_BLOCK_CHARACTERS = 2**16


def decoded(content: bytes, encoding: str | None) -> io.TextIOWrapper:
    import chardet

    if encoding is None:
        encoding = chardet.detect(content, max_bytes=max(len(content), 1))["encoding"]
        if encoding and not encoding.lower().startswith(("utf", "ascii")):
            _refuse_mixed(content)
    if encoding is None:
        raise InvalidError("The file is not text, a workbook, Parquet or MARC. If it is text, give --encoding.")
    try:
        return io.TextIOWrapper(io.BytesIO(content), encoding)
    except LookupError:
        raise InvalidError(f"--encoding {encoding!r} is not known. Try utf-8, cp1252 or utf-16.") from None


def _refuse_mixed(content: bytes) -> None:
    """Refuses a file that is mostly UTF-8 but has stray bytes, since any other encoding would garble the rest."""
    try:
        content.decode()
    except UnicodeDecodeError as error:
        text = content[: error.start + _BLOCK_CHARACTERS].decode(errors="replace")
        if len(text) - len(text.encode("ascii", "ignore")) > 3 * text.count("\ufffd"):
            line = content.count(b"\n", 0, error.start) + 1
            raise InvalidError(
                f"The file is in UTF-8, but line {line} is not. Retype that line, or give --encoding if it is wrong."
            ) from None


def blocks_of_lines(text: io.TextIOWrapper) -> Iterator[str]:
    """Yields the text in blocks of whole lines. Line length is checked once per block, which avoids a cost per line."""
    line = 1
    while block := text.read(_BLOCK_CHARACTERS):
        line += block.count("\n")
        last_start = block.rfind("\n") + 1
        block += text.readline(MOST_ROW_CHARACTERS + 1)
        check_row_length(len(block) - last_start - block.endswith("\n"), line)
        line += 1
        yield block


def check_row_length(characters: int, line: int) -> None:
    if characters > MOST_ROW_CHARACTERS:
        raise TooLargeError(
            f"The row on line {line} is over {MOST_ROW_CHARACTERS:,} characters long. Give each row its own line."
        )
