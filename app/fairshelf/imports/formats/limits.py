"""Limits on how much a file may hold. They follow its compressed size, so that a small file is cheap to read."""

from dataclasses import dataclass

from fairshelf.common.errors import TooLargeError

MIB = 2**20
MOST_COLUMNS = 1000
MOST_ROW_CHARACTERS = 2_000_000

_MOST_BYTES = 2048 * MIB
_MOST_EXPANSION = 50
_BYTES_FOR_ANY_FILE = 32 * MIB
_ROWS_FOR_ANY_FILE = 500_000


@dataclass(frozen=True)
class Limits:
    most_bytes: int
    most_rows: int
    scope: str
    remedy: str
    takes_bulk_formats: bool = True
    """Whether Parquet and MARC files are accepted."""

    def check_bytes(self, size: int) -> None:
        if size > self.most_bytes:
            remedy = "Split it." if self.most_bytes == _MOST_BYTES else self.remedy
            raise TooLargeError(
                f"Unpacked, the file is over {self.most_bytes // MIB:,} MiB, the most for {self.scope}. {remedy}"
            )

    def check_rows(self, count: int) -> None:
        if count > self.most_rows:
            raise TooLargeError(f"The file has over {self.most_rows:,} rows, the most for {self.scope}. {self.remedy}")


SHELF_LIMITS = Limits(32 * MIB, 50_000, "a shelf", "Send it in parts, each under the header.", takes_bulk_formats=False)


def limits_for(size: int) -> Limits:
    """Returns the limits for a file of `size` bytes.

    Plain CSV meets them up to the maximum size, since it takes at least a byte for each row and cell.
    """
    return Limits(
        min(_MOST_BYTES, max(_BYTES_FOR_ANY_FILE, _MOST_EXPANSION * size)),
        max(_ROWS_FOR_ANY_FILE, size),
        "a file of its size",
        "Unpack it first, or save it as plain CSV.",
    )


def check_columns(count: int, where: str) -> None:
    if count > MOST_COLUMNS:
        raise TooLargeError(
            f"{where} has {count:,} columns, and the most is {MOST_COLUMNS:,}. Leave out those that aren't needed."
        )
