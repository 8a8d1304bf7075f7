"""What the benchmarks share."""

import platform
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import polars as pl

from tests.support.calls import get, recommended
from tests.support.installation import SHARED, Installation

DATA = SHARED / "data"
ROOT = Path(__file__).resolve().parents[1]
DEPTH = 20


def read(folder, name):
    return pl.read_csv(folder / f"{name}.csv.gz", infer_schema=False)


def write(frame, folder, name):
    frame.write_csv(folder / f"{name}.csv.gz", compression="gzip")
    return folder / f"{name}.csv.gz"


def books_by_reader(frame):
    return dict(frame.group_by("user_id", maintain_order=True).agg("book_id").rows())


def quality(lists, wanted):
    """Mean recall and NDCG. Written apart from the product's own metrics, so that each checks the other."""
    discounts, figures = 1 / np.log2(np.arange(DEPTH) + 2), []
    for user, books in wanted.items():
        hits = [place for place, book in enumerate(lists[user][:DEPTH]) if book in books]
        figures.append((len(hits) / len(books), discounts[hits].sum() / discounts[: len(books)].sum()))
    return np.mean(figures, 0)


def served_quality(client, wanted):
    return quality({user: recommended(client, user, n=DEPTH, arrange=False) for user in wanted}, wanted)


def book_ratings(client, book_ids):
    pages = (
        get(client, "/debiased-ratings", book_id=book_ids[start : start + 100])
        for start in range(0, len(book_ids), 100)
    )
    return [answer for page in pages for answer in page["items"]]


@contextmanager
def scratch_installation(**settings):
    with tempfile.TemporaryDirectory() as folder:
        yield Installation(Path(folder) / "home", **settings)


def timed_command(installation, *arguments):
    """Seconds, and the peak memory in GB of the command and its children together."""
    import psutil

    start, peak = time.perf_counter(), 0
    with installation.start(*arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        root = psutil.Process(process.pid)
        while process.poll() is None:
            try:
                peak = max(peak, sum(each.memory_info().rss for each in [root, *root.children(recursive=True)]))
            except psutil.Error:
                continue
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.1)
    assert process.returncode == 0
    return time.perf_counter() - start, peak / 1e9


def peer(environment, script, *arguments):
    """Runs a peer's script in its own environment, which `make benchmark-peers` makes."""
    python = ROOT / f".venv-{environment}/bin/python"
    command = [python, ROOT / "benchmarks/peers" / script, *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()[-1]


def table(*header):
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def pair(figures):
    return f"{figures[0]:.3f} / {figures[1]:.3f}"


def chosen(sections):
    """The sections named on the command line, or all."""
    print(f"Python {platform.python_version()} on {platform.machine()}")
    return [sections[name] for name in sys.argv[1:] or sections]
