"""The handling that all console pages share: the session check, the CSRF token, templates and security headers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import jinja2
from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from fairshelf.common import clock
from fairshelf.common.errors import (
    FairshelfError,
    ForbiddenError,
    IncompleteError,
    InvalidError,
    TooLargeError,
    explain,
)
from fairshelf.console import plots, session
from fairshelf.serving.service import Service

# Cover images may come from any HTTPS site that the catalogue names. Nothing else is loaded from outside.
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; "
    "img-src 'self' https:; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}
_MOST_UPLOAD_BYTES = 100 * 2**20
_MOST_FORM_BYTES = 2**20
_MOST_OPEN_FORM_BYTES = 2**16
_MOST_FIELDS = 100
_FILTERS = ("age", "genre", "q", "next_in_series")
_MOST_PART_BYTES = 2**16

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined
)
_templates.globals["plots"] = plots
_templates.filters["thousands"] = "{:,}".format
_templates.filters["parameter"] = lambda text: quote(text, safe="")


def _ago(moment: int) -> str:
    seconds = (clock.now() - moment) // clock.SECOND
    for size, unit in ((86_400, "day"), (3600, "hour"), (60, "minute")):
        if seconds >= size:
            return f"{seconds // size:,} {unit}{'s' * (seconds >= 2 * size)} ago"
    return "just now"


_templates.filters["ago"] = _ago


@dataclass(frozen=True)
class Visit:
    """One request to a console page, with its form and helpers for responding."""

    service: Service
    request: Request
    form: FormData

    @property
    def query(self) -> QueryParams:
        return self.request.query_params

    def field(self, name: str) -> str:
        value = self.form.get(name, "")
        return value.strip() if isinstance(value, str) else ""

    @property
    def root(self) -> str:
        """The console's path, behind any prefix."""
        return f"{self.request.scope.get('root_path', '')}/console"

    def list_filters(self) -> dict[str, Any]:
        """Returns the list options given in the query string, with reasons turned on."""
        given: dict[str, Any] = {name: value for name in _FILTERS if (value := self.query.get(name, "").strip())}
        return given | {"explain": True} | ({"genre": [given["genre"]]} if "genre" in given else {})

    def go_to(self, path: str) -> Response:
        return RedirectResponse(self.root + path, 303)

    def render(self, template: str, status: int = 200, **values: Any) -> Response:
        token = session.form_token(self.request.cookies.get(session.COOKIE, ""))
        page = _templates.get_template(f"{template}.html").render(
            values, page=template, token=token, query=self.query, root=self.root
        )
        return HTMLResponse(page, status)


async def _read_form(request: Request, is_open: bool) -> FormData:
    """Reads the form within a size limit. Only a multipart form may be large, because its file streams to disk."""
    has_file = request.headers.get("content-type", "").lower().startswith("multipart/form-data")
    most = _MOST_OPEN_FORM_BYTES if is_open else _MOST_UPLOAD_BYTES if has_file else _MOST_FORM_BYTES
    if int(request.headers.get("content-length", most + 1)) > most:
        raise TooLargeError("That is too large to send here. Import it with the fairshelf command.")
    most_in_field = _MOST_PART_BYTES if has_file else most
    try:
        return await request.form(max_files=1, max_fields=_MOST_FIELDS, max_part_size=most_in_field)
    except ClientDisconnect:
        raise IncompleteError from None
    except HTTPException as error:
        raise HTTPException(400, f"The form can't be read. {error.detail} Reload the page and try again.") from None


def route(path: str, view: Callable[[Visit], Response], method: str = "GET", is_open: bool = False) -> Route:
    """Makes a console route. Unless `is_open`, it needs a session and, for a POST, the CSRF token."""

    async def endpoint(request: Request) -> Response:
        visit = Visit(request.app.state.service, request, FormData())
        cookie = request.cookies.get(session.COOKIE, "")
        try:
            if not is_open and not await session.is_valid(visit.service, cookie):
                return visit.go_to("/login")
            if method == "POST":
                visit = Visit(visit.service, request, await _read_form(request, is_open))
                if not is_open and not session.matches(visit.field("token"), session.form_token(cookie)):
                    raise ForbiddenError("That form had expired. Go back, reload the page and try again.")
            response = await run_in_threadpool(view, visit)
        except (FairshelfError, ValidationError) as error:
            problem = InvalidError(explain(error.errors()[0])) if isinstance(error, ValidationError) else error
            response = visit.render("problem", problem.status, message=str(problem))
        finally:
            await visit.form.close()
        response.headers.update(_HEADERS)
        return response

    return Route(f"/console{path}", endpoint, methods=[method])
