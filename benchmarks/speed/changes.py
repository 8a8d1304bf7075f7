"""Writes under load, and the operator's routes one call at a time. Yields labels and figures."""

import json
import statistics
import time
import uuid

from benchmarks.speed import wrk
from benchmarks.speed.commands import shelf
from tests.support.calls import get
from tests.support.installation import ADMIN_KEY

_BATCH = 10_000
_CALLS = 3


def every_change(library, installation):
    with installation.serve("--no-jobs", prefix=wrk.FIRST_CORE) as client:
        rating = '[{"user_id": "READER", "book_id": "BOOK", "rating": 4}]'
        yield "Single ratings, 32 connections", wrk.measure(library, client.base_url, "/interactions", rating, 6, 32)
        yield "Single ratings, one connection", wrk.measure(library, client.base_url, "/interactions", rating, 3, 1)
        yield f"Batches of {_BATCH:,} ratings", f"{rows_a_second(library, client):,.0f} rows/s"
        client.post("/console/login", data={"key": ADMIN_KEY})
        times = {}
        for _ in range(_CALLS):
            for method, route, path, body in calls(library, client):
                start = time.perf_counter()
                response = client.request(
                    method, path, content=body if isinstance(body, str | None) else json.dumps(body)
                )
                times.setdefault(f"`{method} {route}`", []).append(time.perf_counter() - start)
                assert response.is_success, (path, response.status_code, response.text)
        yield from ((label, f"{1000 * statistics.median(seconds):,.1f} ms") for label, seconds in times.items())


def rows_a_second(library, client):
    run, count = uuid.uuid4().hex, len(library.books[1])
    bodies = [
        json.dumps(
            [
                {"user_id": f"{run}-{place // 20}", "book_id": library.book(place * 7919 % count), "rating": 4}
                for place in range(first, first + _BATCH)
            ]
        )
        for first in range(0, 10 * _BATCH, _BATCH)
    ]
    start = time.perf_counter()
    for body in bodies:
        client.post("/interactions", content=body).raise_for_status()
    return len(bodies) * _BATCH / (time.perf_counter() - start)


def calls(library, client):
    """In an order that leaves the library as it was."""
    name, book = uuid.uuid4().hex, library.book(0)
    many = [{"book_id": f"{name}-{number}", "authors": ["A. Newcomer"]} for number in range(100)]

    def call(method, route, body=None, query="", **ids):
        return method, route, route.format(**{"user_id": name, "book_id": name} | ids) + query, body

    yield call("PUT", "/users/{user_id}", {"birth_year": 2015})
    client.post("/interactions", json=[{"user_id": name, "book_id": library.book(place)} for place in range(20)])
    yield call("POST", "/users/{user_id}/shelf", shelf())
    yield call("GET", "/users/{user_id}/export")
    yield call("DELETE", "/users/{user_id}/interactions/{book_id}", book_id=book)
    yield call("DELETE", "/users/{user_id}/interactions")
    yield call("DELETE", "/users/{user_id}")
    yield call("PUT", "/books/{book_id}", {"title": "New", "authors": ["A. Newcomer"]})
    yield call("PATCH", "/books/{book_id}", {"hidden": True})
    yield call("POST", "/books/{book_id}/merge", {"editions": [book]})
    yield call("POST", "/books/{book_id}/split", book_id=book)
    yield call("DELETE", "/books/{book_id}")
    yield call("PUT", "/books", many)
    yield call("PATCH", "/books", [each | {"year": 2020} for each in many])
    client.patch("/books", json=[each | {"title": "Twin", "authors": ["A. Twin"]} for each in many[:2]])
    yield call("POST", "/admin/duplicates/merge")
    yield call("POST", "/admin/duplicates/undo")
    yield call("DELETE", "/books", query="?" + "&".join(f"book_id={each['book_id']}" for each in many))
    for route, body in (("/admin/retrain", None), ("/admin/imports/{kind}", "book_id\nnever-imported")):
        yield call("POST", route, body, kind="books")
        job_id = get(client, "/admin/jobs", n=1)["items"][0]["job_id"]
        yield call("GET", "/admin/jobs/{job_id}", job_id=job_id)
        yield call("POST", "/admin/jobs/{job_id}/cancel", job_id=job_id)
    models = get(client, "/admin/models")["items"]
    yield call("POST", "/admin/models/{version}/activate", version=next(m["version"] for m in models if m["active"]))
    if len(models) > 1:
        yield call("POST", "/admin/models/rollback")
    for route in ("/admin/jobs", "/admin/models", "/admin/duplicates", "/admin/suspect-books", "/metrics", "/docs"):
        yield call("GET", route)
    pages = {"": "", "/models": "", "/readers": f"?id={library.reader(0)}", "/try": "", "/books": "", "/ratings": ""}
    for page, query in (pages | {"/book": f"?id={book}"}).items():
        yield call("GET", f"/console{page}", query=query)
