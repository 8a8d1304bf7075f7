"""Unpacks gzip."""

import gzip
import io
import zlib

from fairshelf.common.errors import InvalidError
from fairshelf.imports.formats.limits import MIB, Limits


def unpacked(content: bytes, limits: Limits) -> bytes:
    if not content.startswith(b"\x1f\x8b"):
        limits.check_bytes(len(content))
        return content
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(content)) as file:
            # The size is counted before anything is kept, since the one that the file declares may be false.
            while file.read(MIB):
                limits.check_bytes(file.tell())
            size = file.tell()
            file.seek(0)
            return file.read(size)
    except (OSError, EOFError, zlib.error):
        raise InvalidError("The gzip file is damaged or cut short. Copy it again.") from None
