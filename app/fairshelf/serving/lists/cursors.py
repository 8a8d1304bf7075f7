"""Encodes pagination cursors, each with a checksum that binds it to the request that it came from."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from hashlib import blake2b

from fairshelf.common.errors import InvalidError

_CHECK_BYTES = 8


def encode(payload: bytes, context: str) -> str:
    return urlsafe_b64encode(_checksum(payload, context) + payload).decode().rstrip("=")


def decode(cursor: str, context: str, unit: int) -> bytes:
    """Returns the cursor's payload. Raises unless it matches `context` and is a multiple of `unit` bytes long."""
    try:
        raw = urlsafe_b64decode(cursor + "==")
    except ValueError:
        raw = b""
    payload = raw[_CHECK_BYTES:]
    if not payload or len(payload) % unit or raw[:_CHECK_BYTES] != _checksum(payload, context):
        raise InvalidError(
            "This cursor belongs to another reader or other filters, or is cut short. Start again without it."
        )
    return payload


def _checksum(payload: bytes, context: str) -> bytes:
    return blake2b(context.encode() + b"\0" + payload, digest_size=_CHECK_BYTES).digest()
