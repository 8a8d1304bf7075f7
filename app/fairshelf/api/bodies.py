"""Reads a request's body within its route's limits.

Parsed JSON takes up to a hundred times the memory of its text, so its values are counted before it is parsed.
"""

from dataclasses import dataclass
from io import BytesIO

import numpy as np
from starlette.requests import ClientDisconnect, Request

from fairshelf.common.errors import IncompleteError, TooLargeError, UnavailableError

_SMALL_BYTES = 2**16
_NOT_PUNCTUATION = bytes(set(range(256)) - set(b'",:[{'))


@dataclass(frozen=True)
class BodyLimit:
    """An annotation that sets the limits on a route's body, in place of the defaults."""

    mebibytes: int = 8
    values: int = 10_000
    """The most list items and object fields, counted together."""
    fields: int = 10_000
    """The most object fields. They have their own limit because each unknown one costs a validation error."""
    mebibytes_at_once: int = 128
    """The most that one server process holds of all the bodies that are arriving on the route."""


class BodyReader:
    """Reads the bodies of one route, and tracks how many bytes of them are in memory at once."""

    def __init__(self, limit: BodyLimit) -> None:
        self._limit = limit
        self._bytes_held = 0

    async def read(self, request: Request) -> bytes:
        self._check_size(int(request.headers.get("content-length", 0)))
        # BytesIO hands over its buffer without a copy, which matters for an upload.
        body, size = BytesIO(), 0
        try:
            async for chunk in request.stream():
                size += len(chunk)
                self._bytes_held += len(chunk)
                self._check_size(size)
                # Small bodies always pass, so that stalled large ones can't shut out ordinary requests.
                if size > _SMALL_BYTES and self._bytes_held > self._limit.mebibytes_at_once * 2**20:
                    raise UnavailableError("Too many large bodies are arriving at once. Try again in a few seconds.")
                body.write(chunk)
        except ClientDisconnect:
            raise IncompleteError from None
        finally:
            self._bytes_held -= size
        return body.getvalue()

    async def read_json(self, request: Request) -> bytes:
        body = await self.read(request)
        # The quick count includes punctuation inside strings, so it can only be too high. Nearly every body passes it.
        if self._excess(body) and (excess := self._excess(_outside_strings(body))):
            raise TooLargeError(
                f"A body on this route can hold at most {excess}. "
                "Leave out any field that /docs does not list, and send a long batch in parts."
            )
        return body or b"{}"

    def _check_size(self, size: int) -> None:
        if size > self._limit.mebibytes * 2**20:
            raise TooLargeError(
                f"A body on this route can be at most {self._limit.mebibytes} MiB. Send less, or send it in parts."
            )

    def _excess(self, text: bytes) -> str | None:
        """Describes the limit that the JSON text exceeds, or returns None.

        Counting punctuation is enough, because each value follows a comma or a bracket, and each field has a colon.
        """
        if text.count(b",") + text.count(b"[") + text.count(b"{") > self._limit.values:
            return f"{self._limit.values:,} JSON values"
        if text.count(b":") > self._limit.fields:
            return f"{self._limit.fields:,} JSON fields"
        return None


def _outside_strings(text: bytes) -> bytes:
    """Returns the JSON punctuation that lies outside strings. NumPy avoids an object for each of a million strings."""
    unescaped = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(unescaped.translate(None, _NOT_PUNCTUATION), np.uint8)
    in_string = np.logical_xor.accumulate(marks == ord('"'))
    return marks[~in_string].tobytes()
