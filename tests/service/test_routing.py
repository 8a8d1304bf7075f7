"""Our routes replace FastAPI's handler, so each of its features must either work or be refused at the start."""

import re
from typing import Annotated

import pytest
from fastapi import APIRouter, Depends, Header, HTTPException, Request
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.testclient import TestClient
from pydantic import BaseModel
from typing_extensions import TypedDict

from fairshelf.api.app import create_app
from fairshelf.api.routing import Served, router
from fairshelf.common.keys import Access
from fairshelf.common.settings import Settings
from tests.support.calls import refusal
from tests.support.installation import ADMIN_KEY
from tests.support.store import on_sqlite


class Shown(BaseModel):
    name: str


class Typed(TypedDict):
    name: str


def guard():
    raise HTTPException(403)


def plain_endpoint(service: Served) -> None: ...
def with_dependency(service: Served, user: Annotated[str, Depends(guard)]) -> None: ...
def with_disguised_dependency(service: Served, query: Annotated[Shown, Depends(guard)]) -> None: ...
def with_guarded_service(service: Annotated[object, Depends(guard)]) -> None: ...
def with_header(service: Served, token: Annotated[str, Header()]) -> None: ...
def with_no_annotation(service: Served, body) -> None: ...
def with_request(service: Served, request: Request) -> None: ...


@pytest.mark.parametrize(
    ("endpoint", "options"),
    [
        (plain_endpoint, {"dependencies": [Depends(guard)]}),
        (plain_endpoint, {"response_class": HTMLResponse}),
        *(
            (each, {})
            for each in (
                with_dependency,
                with_disguised_dependency,
                with_guarded_service,
                with_header,
                with_no_annotation,
                with_request,
            )
        ),
    ],
)
def test_what_would_be_skipped_is_refused(endpoint, options):
    with pytest.raises(TypeError, match="/new"):
        router(Access.OPEN, "New").get("/new", **options)(endpoint)


def test_a_guard_on_a_router_or_the_application_is_refused(plain):
    app = create_app(Settings(**plain.settings))
    for outer in (app, router(Access.OPEN, "New")):
        with pytest.raises(TypeError):
            outer.include_router(APIRouter(), dependencies=[Depends(guard)])
    app.router.dependencies.append(Depends(guard))
    with pytest.raises(TypeError, match="dependencies"), TestClient(app):
        pass


def test_response_models_filter_and_exceptions_reach_their_handlers(plain):
    app, new = create_app(Settings(**plain.settings)), router(Access.OPEN, "New")

    @new.get("/model", response_model=Shown)
    def by_model(service: Served) -> dict:
        return {"name": "Ada", "secret": 1}

    @new.get("/typed")
    async def by_annotation(service: Served) -> Typed:
        return {"name": "Ada", "secret": 1}

    @new.get("/mistyped/{name}")
    def mistyped(name: str) -> Shown:
        return {"name": name, "secret": 1}

    @new.get("/raise/{what}")
    async def raising(service: Served, what: str) -> None:
        raise HTTPException(404, "No such shelf.") if what == "http" else KeyError

    app.routes.extend(new.routes)
    app.add_exception_handler(KeyError, lambda *_: JSONResponse("handled", 418))
    with TestClient(app) as client:
        assert [client.get(path).json() for path in ("/model", "/typed", "/mistyped/Ada")] == [{"name": "Ada"}] * 3
        assert refusal(client.get("/raise/http"), 404) == "No such shelf."
        assert client.get("/raise/other").status_code == 418
        assert "no such route" in refusal(client.get("/nowhere"), 404)


@on_sqlite
def test_everything_works_behind_a_prefix_whether_or_not_the_proxy_takes_it_off(trained):
    with trained.serve("--root-path", "library/shelf/", "--no-jobs") as client:
        for prefix in ("", "/library/shelf"):
            assert client.put(f"{prefix}/books/a%2Fb", json={}).json()["book_id"] == "a/b"
            assert client.get(f"{prefix}/openapi.json").json()["servers"] == [{"url": "/library/shelf"}]
            for path in ("/docs", "/docs/swagger-ui.css", "/console/static/console.css", "/recommend/reader-1"):
                assert client.get(prefix + path).status_code == 200, prefix + path
            assert client.get(f"{prefix}/console").headers["location"] == "/library/shelf/console/login"
        signed_in = client.post("/console/login", data={"key": ADMIN_KEY})
        assert "Path=/library/shelf/console" in signed_in.headers["set-cookie"]
        for page in ("", "/models", "/readers", "/readers?id=reader-1", "/books", "/book?id=holes", "/ratings", "/try"):
            text = client.get(f"/library/shelf/console{page}").text
            links = re.findall(r'(?:href|src|action)="([^"#]+)', text)
            assert links
            assert all(link.startswith(("/library/shelf/console", "?")) for link in links), page
        assert "/library/shelf/recommend" in text
