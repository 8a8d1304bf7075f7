"""Collects the routes of all the console's pages."""

from starlette.routing import BaseRoute, Mount
from starlette.staticfiles import StaticFiles

from fairshelf.console import books, login, models, overview, ratings, readers, try_it

ROUTES: list[BaseRoute] = [
    *(route for page in (login, overview, models, readers, try_it, books, ratings) for route in page.ROUTES),
    Mount("/console/static", StaticFiles(packages=[("fairshelf.console", "static")])),
]
