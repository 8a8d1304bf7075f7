"""Requests a second on goodbooks and SQLite, beside the textbook service. Needs wrk, taskset and two cores.

Usage: python -m benchmarks.serving [HOME]    (HOME is a store that already holds goodbooks and a model)
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import httpx2

from benchmarks.common import DATA, ROOT, row, scratch_installation, table
from tests.support.installation import ADMIN_KEY, Installation, eventually, free_port

SECONDS = 4
ONE_CORE = ("taskset", "-c", "0")
READER, BOOK = '" .. math.random(53424) .. "', '" .. math.random(10000) .. "'
REQUESTS = {
    "/recommend": ("GET", f"/recommend/{READER}", ""),
    "With a genre and a least rating": ("GET", f"/recommend/{READER}?genre=fantasy&min_rating=3.8", ""),
    "With reasons": ("GET", f"/recommend/{READER}?explain=true", ""),
    "From three books": ("POST", "/recommend", f'{{\\"books\\": [{BOOK}, {BOOK}, {BOOK}]}}'),
    "Similar books": ("GET", f"/books/{BOOK}/similar", ""),
    "Debiased rating": ("GET", f"/books/{BOOK}/debiased-rating", ""),
    "Reader bias": ("GET", f"/users/{READER}/bias", ""),
    "One durable write": ("POST", "/interactions", f'[{{\\"user_id\\": \\"new-{READER}\\", \\"book_id\\": {BOOK}}}]'),
}


def measure(folder, label, base, method, path, body):
    script = folder / "request.lua"
    script.write_text(f'function request() return wrk.format("{method}", "{path}", nil, "{body}") end')
    command = ["taskset", "-c", "1", "wrk", "-t1", "-c16", f"-d{SECONDS}s", "--latency", "-s", script]
    report = subprocess.check_output([*command, "-H", f"Authorization: Bearer {ADMIN_KEY}", str(base)], text=True)
    assert "Non-2xx" not in report, report
    row(label, f"{float(re.search(r'Requests/sec: +(.+)', report)[1]):,.0f}", re.search(r"99% +(.+)", report)[1])


def textbook(folder):
    port, variables = free_port(), os.environ | {"DATA": str(DATA / "goodbooks"), "OMP_NUM_THREADS": "1"}
    base = f"http://127.0.0.1:{port}"
    command = [
        *ONE_CORE,
        sys.executable,
        "-m",
        "uvicorn",
        "textbook_service:app",
        f"--port={port}",
        "--log-level=error",
    ]

    def answers():
        try:
            return httpx2.get(f"{base}/empty/1", trust_env=False).is_success
        except httpx2.TransportError:
            return False

    with subprocess.Popen(command, cwd=ROOT / "benchmarks/peers", env=variables) as server:
        try:
            eventually(answers, 60)
            measure(folder, "Textbook: an empty route", base, "GET", f"/empty/{READER}", "")
            measure(folder, "Textbook: /recommend", base, *REQUESTS["/recommend"])
        finally:
            server.terminate()


with scratch_installation() as installation:
    scratch = installation.home.parent
    if sys.argv[1:]:
        installation = Installation(Path(sys.argv[1]))
    else:
        installation.load(DATA / "goodbooks", "ratings")
        installation.run("train")
    table("One worker on one core", "Requests a second", "p99")
    textbook(scratch)
    with installation.serve(prefix=ONE_CORE) as client:
        for name, request in REQUESTS.items():
            measure(scratch, name, client.base_url, *request)
