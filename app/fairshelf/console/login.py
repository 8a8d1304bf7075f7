"""The pages for signing in to the console and out of it."""

import re

from starlette.requests import Request
from starlette.responses import Response

from fairshelf.common.keys import Access
from fairshelf.console import session
from fairshelf.console.site import Visit, route


def login_form(visit: Visit) -> Response:
    # The demo's link carries its throwaway key. A real key never belongs in a URL.
    if visit.request.app.state.open_reads and "key" in visit.query:
        return _sign_in(visit, visit.query["key"])
    return visit.render("login", refused=False)


def _sign_in(visit: Visit, key: str) -> Response:
    if visit.service.keys.access_of(key.encode()) != Access.ADMIN:
        return visit.render("login", 401, refused=True)
    response, secure = visit.go_to(""), _is_over_tls(visit.request)
    cookie = session.open_session(visit.service)
    response.set_cookie(
        session.COOKIE, cookie, session.SECONDS, path=visit.root, secure=secure, httponly=True, samesite="lax"
    )
    return response


def _is_over_tls(request: Request) -> bool:
    """Guesses whether the browser used TLS. Any sender's headers are trusted, since a lie only locks the liar out."""
    headers = request.headers
    stated = (headers.get(name, "") for name in ("x-forwarded-proto", "x-forwarded-scheme", "forwarded", "origin"))
    if request.url.scheme == "https" or any("https" in re.split(r"\W", value.lower()) for value in stated):
        return True
    # A proxy may say nothing, but browsers send this header only over TLS or to the machine that they run on.
    return "sec-fetch-site" in headers and request.url.hostname not in ("localhost", "127.0.0.1", "::1")


def sign_out(visit: Visit) -> Response:
    session.end_session(visit.service, visit.request.cookies[session.COOKIE])
    response = visit.go_to("/login")
    response.delete_cookie(session.COOKIE, path=visit.root)
    return response


ROUTES = [
    route("/login", login_form, is_open=True),
    route("/login", lambda visit: _sign_in(visit, visit.field("key")), "POST", is_open=True),
    route("/logout", sign_out, "POST"),
]
