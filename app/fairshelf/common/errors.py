"""Failures that a user can act on. Each message names the cause and the remedy."""

from collections.abc import Iterable, Mapping
from typing import Any


class FairshelfError(Exception):
    status = 500


class IncompleteError(FairshelfError):
    status = 400

    def __init__(self, message: str = "The connection closed before the whole body arrived. Send it again.") -> None:
        super().__init__(message)


class UnauthorisedError(FairshelfError):
    status = 401


class ForbiddenError(FairshelfError):
    status = 403


class NotFoundError(FairshelfError):
    status = 404


class ConflictError(FairshelfError):
    status = 409


class TooLargeError(FairshelfError):
    status = 413


class InvalidError(FairshelfError):
    status = 422


class RateLimitError(FairshelfError):
    status = 429

    def __init__(self, message: str, retry_after: int) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class UnavailableError(FairshelfError):
    status = 503


def quoted(values: Iterable[object], most: int = 5) -> str:
    """Quotes the first few of a user's values for a message, with control characters escaped."""
    listed = list(values)
    shown = ", ".join(repr(str(value)[:80]) for value in listed[:most])
    return shown + (f" and {len(listed) - most:,} more" if len(listed) > most else "")


def explain(problem: Mapping[str, Any]) -> str:
    """Formats one Pydantic validation error as `place: cause`."""
    place = ".".join(str(part)[:40] for part in problem["loc"])
    cause = "is not a known field" if problem["type"] == "extra_forbidden" else problem["msg"]
    cause = cause.removeprefix("Value error, ")
    return f"{place}: {cause}" if place else cause
