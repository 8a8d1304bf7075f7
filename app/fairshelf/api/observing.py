"""Gives each request an id, and logs and times it under its route's template, never its actual path."""

import random
import re
import time
from functools import cache

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fairshelf.api.metrics import LATENCY
from fairshelf.common.logs import log_request, request_id

_HEADER = b"x-request-id"
_USABLE_ID = re.compile(rb"[\w.-]{1,64}")
_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")
_latency = cache(LATENCY.labels)


async def observed(app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
    start, status = time.perf_counter(), 500
    given = next((value for name, value in scope["headers"] if name == _HEADER), b"")
    identifier = given if _USABLE_ID.fullmatch(given) else b"%016x" % random.getrandbits(64)
    request_id.set(identifier.decode())

    async def send_with_id(message: Message) -> None:
        nonlocal status
        if message["type"] == "http.response.start":
            status = message["status"]
            message["headers"] = [*message["headers"], (_HEADER, identifier)]
        await send(message)

    try:
        await app(scope, receive, send_with_id)
    finally:
        seconds, route = time.perf_counter() - start, getattr(scope.get("route"), "path", "other")
        method = scope["method"] if scope["method"] in _METHODS else "other"
        _latency(method, route, status).observe(seconds)
        if not route.startswith("/health/"):
            log_request({"method": method, "route": route, "status": status, "ms": round(seconds * 1e5) / 100})
