"""Builds the FastAPI application, which connects to nothing until it starts."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cached_property
from importlib.metadata import version
from typing import Any, NoReturn

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from pydantic import TypeAdapter
from starlette.types import Receive, Scope, Send

from fairshelf.api import admin, books, duplicates, health, imports, lists, metrics, ratings, readers
from fairshelf.api.docs import install_docs
from fairshelf.api.observing import observed
from fairshelf.api.problems import Problem, install_handlers
from fairshelf.api.rate_limit import RateLimiter
from fairshelf.api.routing import GuardedRoute
from fairshelf.common.keys import VARIABLES, Access
from fairshelf.common.settings import Settings
from fairshelf.console import routes as console
from fairshelf.serving.service import Service

# A request takes the first route that matches, so the commonest come first, and /books/top before /books/{book_id}.
_ROUTERS = [
    lists.for_apps,
    ratings.public,
    ratings.for_apps,
    readers.for_apps,
    lists.public,
    books.public,
    books.for_admins,
    duplicates.for_admins,
    ratings.for_admins,
    admin.for_admins,
    imports.for_apps,
    imports.for_admins,
    health.for_anyone,
    metrics.for_apps,
]


class Application(FastAPI):
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await super().__call__(scope, receive, send)
        # Routes match the path as it was sent, or an id that holds %2F would be split in two.
        scope["path"] = self._behind_prefix(scope["raw_path"].decode(errors="replace"))
        return await observed(super().__call__, scope, receive, send)

    def include_router(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("An included router's dependencies would not run. Make it with `router`, and list it here.")

    def _behind_prefix(self, path: str) -> str:
        """Returns the path with the root path in front, as Starlette expects, whether or not a proxy stripped it."""
        if not self.root_path or (f"{path}/".startswith(f"{self.root_path}/") and not self._is_prefix_a_route):
            return path
        return self.root_path + path

    @cached_property
    def _is_prefix_a_route(self) -> bool:
        """Whether the root path also begins a route, as /books does.

        A path then can't show whether it still has the prefix, so the proxy must strip it.
        """
        first = self.root_path.split("/")[1]
        return any(getattr(route, "path", "/").split("/")[1] == first for route in self.routes)

    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        document["components"]["schemas"]["Problem"] = TypeAdapter(Problem).json_schema()
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        for route in self.routes:
            if isinstance(route, GuardedRoute) and route.access != Access.OPEN:
                for method in route.methods or ():
                    operation = document["paths"][route.path][method.lower()]
                    operation.update({"security": [{"key": []}], "x-least-key": VARIABLES[route.access]})
        return document


def create_app(settings: Settings | None = None, *, open_reads: bool = False) -> FastAPI:
    """Creates the application. `open_reads` allows reads with no key, and is only for the demo's simulated readers."""

    chosen = settings or Settings()

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        if app.router.dependencies:
            raise TypeError("Guarded routes run no dependencies, not even the application's. Use a middleware.")
        service = app.state.service = Service(chosen)
        with service.running():
            yield

    app = Application(
        title="Fairshelf",
        summary="Which book a reader should have next, and how good a book really is.",
        version=version("fairshelf"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        # FastAPI's own telemetry would record paths, which name readers, and it costs time even when it is idle.
        telemetry={"tracing": False, "metrics": False, "logs": False},
        root_path=chosen.root_path,
        routes=[route for router in _ROUTERS for route in router.routes] + console.ROUTES,
    )
    app.state.open_reads = open_reads
    app.state.public_limiter = RateLimiter(chosen.public_rate)
    install_handlers(app)
    install_docs(app)
    if origins := chosen.cors_origins.split():
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization"],
            expose_headers=["Retry-After"],
        )
    return app
