"""Routes that change nothing, under load. Each function yields labels and figures."""

import os
import subprocess
import sys
import time
from contextlib import suppress

import httpx2
import psutil

from benchmarks.common import DATA, ROOT
from benchmarks.speed import wrk
from tests.support.calls import get, post
from tests.support.installation import eventually, free_port

PLAIN = "/recommend/READER"
LONG_HISTORY = 5000
_MOST_SECONDS_OF_RETRAINING = 150


def requests(library):
    """Paths, some with a body."""
    return {
        "Not arranged": f"{PLAIN}?arrange=false",
        "With a genre and a least rating": f"{PLAIN}?genre=fantasy&min_rating=3.8",
        "For a child": f"{PLAIN}?age=9&allow_unknown_age={str(library.is_goodbooks).lower()}",
        "Next in series, one an author": f"{PLAIN}?next_in_series=true&max_per_author=1",
        "With reasons": f"{PLAIN}?explain=true",
        "For an unknown reader": "/recommend/new-READER",
        "From three books": ("/recommend", '{"books": ["BOOK", "BOOK", "BOOK"]}'),
        "Similar books": "/books/BOOK/similar",
        "Top books": "/books/top",
        "Search": "/books?q=mystery",
        "Facets": "/facets",
        "Debiased rating": "/books/BOOK/debiased-rating",
        "Ten debiased ratings": "/debiased-ratings?" + "&".join(["book_id=BOOK"] * 10),
        "Reader bias": "/users/READER/bias",
        "Predicted rating": "/users/READER/predicted-rating/BOOK",
        "A book": "/books/BOOK",
        "A profile": "/users/long-history",
        "A history": "/users/READER/interactions",
        "A history with one book": "/users/READER/interactions/BOOK",
        "Live": "/health/live",
        "Ready": "/health/ready",
    }


def textbook(library, installation):
    if not library.is_goodbooks:
        return
    port = free_port()
    base, url = f"http://127.0.0.1:{port}", installation.settings.get("database_url")
    variables = os.environ | {"DATA": str(DATA / "goodbooks"), "OMP_NUM_THREADS": "1", "DATABASE_URL": url or ""}
    server = ["-m", "uvicorn", "textbook_service:app", f"--port={port}", "--log-level=error"]

    def answers():
        with suppress(httpx2.TransportError):
            return httpx2.get(f"{base}/empty/1", trust_env=False).is_success

    with subprocess.Popen(
        [*wrk.FIRST_CORE, sys.executable, *server], cwd=ROOT / "benchmarks/peers", env=variables
    ) as process:
        try:
            eventually(answers, 180)
            yield "Textbook: an empty route", wrk.measure(library, base, "/empty/READER")
            wrk.measure(library, base, PLAIN)
            yield "Textbook: `/recommend`", wrk.measure(library, base, PLAIN, seconds=8)
        finally:
            process.terminate()


def every_read(library, installation):
    start = time.perf_counter()
    with installation.serve("--no-jobs", prefix=wrk.FIRST_CORE) as client:
        get(client, "/health/ready")
        yield "Ready, on one core", f"{time.perf_counter() - start:.1f} s"
        post(client, "long-history", *map(library.book, range(LONG_HISTORY)), rating=4)
        wrk.measure(library, client.base_url, PLAIN)
        yield "`/recommend`", wrk.measure(library, client.base_url, PLAIN, seconds=8)
        yield "The same, on one connection", wrk.measure(library, client.base_url, PLAIN, connections=1)
        # On several connections, one reader's requests would share their read of PostgreSQL.
        long = wrk.measure(library, client.base_url, "/recommend/long-history", connections=1)
        yield f"The same, for a history of {LONG_HISTORY:,}", long
        for label, request in requests(library).items():
            yield label, wrk.measure(library, client.base_url, *([request] if isinstance(request, str) else request))


def two_workers(library, installation):
    start = time.perf_counter()
    with installation.serve("--no-jobs", "--workers", 2) as client:
        eventually(lambda: client.log.read_text().count("Serving model") == 2, 120)
        yield "Ready, two workers", f"{time.perf_counter() - start:.1f} s"
        wrk.measure(library, client.base_url, PLAIN, seconds=10, connections=64)
        worker = max(psutil.Process(client.process.pid).children(), key=lambda child: child.memory_info().rss)
        bundle = [each for each in worker.memory_maps() if "/models/" in each.path]
        shared = sum(each.shared_clean + each.shared_dirty for each in bundle)
        yield "A worker's own memory", f"{worker.memory_full_info().uss / 1e9:.2f} GB"
        yield (
            "Of the bundle: shared, and mapped in all",
            f"{shared / 1e9:.2f} GB, {sum(each.rss for each in bundle) / 1e9:.2f} GB",
        )


def while_retraining(library, installation):
    """Through to the swap of models, unless the training is long."""
    with installation.serve("--no-jobs", prefix=wrk.FIRST_CORE) as client:
        yield "`/recommend`, before a retrain", wrk.measure(library, client.base_url, PLAIN, seconds=8)
        with (
            wrk.running(
                library, client.base_url, PLAIN, seconds=_MOST_SECONDS_OF_RETRAINING, until_exit=True
            ) as result,
            installation.start(
                "train", prefix=wrk.SECOND_CORE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            ) as training,
        ):
            with suppress(subprocess.TimeoutExpired):
                assert training.wait(_MOST_SECONDS_OF_RETRAINING) == 0
                time.sleep(2)
            training.terminate()
        yield "`/recommend`, during it", result
