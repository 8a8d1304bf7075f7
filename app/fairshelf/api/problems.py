"""Turns every error into an RFC 9457 problem document."""

from collections.abc import Mapping
from http import HTTPStatus

import orjson
from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException
from typing_extensions import TypedDict

from fairshelf.common.errors import FairshelfError, RateLimitError

MEDIA_TYPE = "application/problem+json"
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "5"}}
_NO_ROUTE = "There is no such route; /docs lists them. Write a slash inside an id as %2F."


class Problem(TypedDict):
    type: str
    title: str
    status: int
    detail: str


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    document = Problem(type="about:blank", title=HTTPStatus(status).phrase, status=status, detail=detail)
    return Response(orjson.dumps(document), status, headers or _HEADERS.get(status), MEDIA_TYPE)


def problem_from(error: FairshelfError) -> Response:
    headers = {"Retry-After": str(error.retry_after)} if isinstance(error, RateLimitError) else None
    return problem(error.status, str(error), headers)


def install_handlers(app: FastAPI) -> None:
    @app.exception_handler(FairshelfError)
    async def known(_: Request, error: FairshelfError) -> Response:
        return problem_from(error)

    @app.exception_handler(HTTPException)
    async def raised(request: Request, error: HTTPException) -> Response:
        is_unrouted = error.status_code == 404 and "endpoint" not in request.scope
        return problem(error.status_code, _NO_ROUTE if is_unrouted else str(error.detail), error.headers)

    @app.exception_handler(Exception)
    async def unexpected(_: Request, __: Exception) -> Response:
        return problem(500, "Something went wrong in the server; its log has the details.")
