from starlette.responses import Response

from fairshelf.console import session
from fairshelf.console.site import Visit, go_to, route
from fairshelf.keys import Access


def login_form(visit: Visit) -> Response:
    # The demo's link carries its throwaway key. A real key never belongs in a URL.
    if visit.request.app.state.open_reads and "key" in visit.query:
        return _sign_in(visit, visit.query["key"])
    return visit.render("login", refused=False)


def _sign_in(visit: Visit, key: str) -> Response:
    if visit.service.keys.access_of(key.encode()) != Access.ADMIN:
        return visit.render("login", 401, refused=True)
    response, secure = go_to(""), visit.request.url.scheme == "https"
    cookie = session.open_session(visit.service.keys)
    response.set_cookie(
        session.COOKIE, cookie, session.SECONDS, path="/console", secure=secure, httponly=True, samesite="lax"
    )
    return response


def sign_out(_: Visit) -> Response:
    response = go_to("/login")
    response.delete_cookie(session.COOKIE, path="/console")
    return response


ROUTES = [
    route("/login", login_form, is_open=True),
    route("/login", lambda visit: _sign_in(visit, visit.field("key")), "POST", is_open=True),
    route("/logout", sign_out, "POST"),
]
