"""Drives Fairshelf as its users do: through the command and HTTP. The benchmarks use this too."""

import itertools
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2

SHARED = Path(__file__).resolve().parents[3] / "shared"
ADMIN_KEY, API_KEY, PUBLIC_KEY = "test-admin-key", "test-api-key", "test-public-key"
QUICK = '{"recommender": {"max_rounds": 2, "ranker": false}, "ratings": {"factors": 2}}'
"""A training config for a test in which the quality of the lists does not matter."""
_PORTS = itertools.count(10_000 + os.getpid() % 40 * 500)


def free_port():
    """From below the range that outgoing connections use, so that none takes it before the server does."""
    while True:
        port = next(_PORTS)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def eventually(check, seconds=10):
    """Waits for `check` to give something true, and returns it."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.03)
    return result


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def finished_job(client, job_id, seconds=120):
    def look():
        job = client.get(f"/admin/jobs/{job_id}").json()
        return job if job.get("status") not in ("queued", "running", 503) else None

    return eventually(look, seconds)


class Installation:
    """One home folder and its settings. FAIRSHELF_TEST_COMMAND names another `fairshelf` to drive."""

    def __init__(self, home, **settings):
        self.home, self.variables = Path(home), {}
        self.settings = {"home": home, "admin_key": ADMIN_KEY, "api_key": API_KEY, "public_key": PUBLIC_KEY, **settings}
        given = os.environ.get("FAIRSHELF_TEST_COMMAND")
        self.command = [given] if given else [sys.executable, "-m", "fairshelf"]

    def start(self, *arguments, prefix=(), **options):
        outside = {name: value for name, value in os.environ.items() if not name.startswith("FAIRSHELF_")}
        own = {f"FAIRSHELF_{name.upper()}": str(value) for name, value in self.settings.items() if value is not None}
        command = [*prefix, *self.command, *map(str, arguments)]
        return subprocess.Popen(command, env=outside | own | self.variables, cwd=self.home.parent, text=True, **options)

    def run(self, *arguments, status=0, stdin=subprocess.DEVNULL):
        """What the command printed: standard output on success, standard error otherwise."""
        with self.start(*arguments, stdin=stdin, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            output, errors = process.communicate()
        assert process.returncode == status, output + errors
        assert "Traceback" not in errors, errors
        return errors if status else output

    def load(self, folder, interactions="train"):
        """Imports a benchmark folder."""
        for kind, name in (("books", "books"), ("graph", "graph"), ("interactions", interactions)):
            if (folder / f"{name}.csv.gz").exists():
                self.run("import", kind, folder / f"{name}.csv.gz")

    @contextmanager
    def serve(self, *arguments, command="serve", port=None, prefix=()):
        """A client with the admin key. It also carries the server's `process` and `log`."""
        port = port or free_port()
        log = self.home.parent / f"server-{port}.log"
        with (
            log.open("a") as output,
            self.start(command, "--port", port, *arguments, prefix=prefix, stdout=output, stderr=output) as process,
            httpx2.Client(
                base_url=f"http://127.0.0.1:{port}", headers=bearer(ADMIN_KEY), timeout=60, trust_env=False
            ) as client,
        ):

            def answers():
                assert process.poll() is None, log.read_text()
                try:
                    return client.get("/health/live").is_success
                except httpx2.TransportError:
                    return False

            client.process, client.log = process, log
            try:
                eventually(answers, 120)
                yield client
            finally:
                process.terminate()
