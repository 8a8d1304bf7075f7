"""Steady reads and writes against one loopback server, for as long as a `with` block lasts."""

import itertools
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field

import httpx2

_MOST_SECONDS = 300


@dataclass
class Traffic:
    answered: int = 0
    failures: list = field(default_factory=list)
    acknowledged: list = field(default_factory=list)


@contextmanager
def under_load(client):
    traffic, stop, deadline = Traffic(), threading.Event(), time.monotonic() + _MOST_SECONDS

    def run(request):
        with httpx2.Client(base_url=client.base_url, headers=client.headers, timeout=20, trust_env=False) as own:
            for number in itertools.takewhile(
                lambda _: not stop.wait(0.03) and time.monotonic() < deadline, itertools.count()
            ):
                try:
                    request(own, number)
                    traffic.answered += 1
                except httpx2.HTTPError as error:
                    traffic.failures.append(error)

    def write(own, number):
        own.post(
            "/interactions", json=[{"user_id": f"load-{number}", "book_id": "holes", "rating": 4}]
        ).raise_for_status()
        traffic.acknowledged.append(f"load-{number}")

    def read(own, number):
        own.get(f"/recommend/reader-{number}").raise_for_status()

    threads = [threading.Thread(target=run, args=(request,)) for request in (read, write)]
    for thread in threads:
        thread.start()
    try:
        yield traffic
    finally:
        stop.set()
        for thread in threads:
            thread.join()


def assert_nothing_lost(installation, traffic):
    stored = {line.partition(",")[0] for line in installation.run("export", "interactions", "-").splitlines()}
    assert traffic.acknowledged
    assert stored >= set(traffic.acknowledged)
