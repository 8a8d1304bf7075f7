from starlette.routing import BaseRoute, Mount
from starlette.staticfiles import StaticFiles

from fairshelf.console import operating, reading, shelving, signing_in

ROUTES: list[BaseRoute] = [
    *(route for module in (signing_in, operating, reading, shelving) for route in module.ROUTES),
    Mount("/console/static", StaticFiles(packages=[("fairshelf.console", "static")])),
]
