"""Logs one JSON object per line to standard error. A request's keys, ids and path are never logged."""

import logging
import os
from collections.abc import Mapping
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime

import orjson

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_STANDARD_ERROR = 2
_log = logging.getLogger(__name__)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = {"exception": self.formatException(record.exc_info)} if record.exc_info else {}
        return _entry(record.levelname, record.getMessage(), fields).decode()


def log_request(fields: Mapping[str, object]) -> None:
    """Writes a request's log line directly, since `logging` would take a tenth as long as a recommendation does."""
    if _log.isEnabledFor(logging.INFO):
        with suppress(OSError):
            os.write(_STANDARD_ERROR, _entry("INFO", "request", fields) + b"\n")


def _entry(level: str, message: str, fields: Mapping[str, object]) -> bytes:
    entry = {"time": datetime.now(UTC), "level": level, "message": message}
    if identifier := request_id.get():
        entry["request_id"] = identifier
    return orjson.dumps({**entry, **fields})


def configuration(level: str) -> dict[str, object]:
    """Returns the configuration for `logging.config.dictConfig`, which uvicorn applies in each of its workers."""
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"json": {"()": JsonFormatter}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {"fairshelf": {"level": level.upper()}},
    }
