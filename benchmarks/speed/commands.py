"""Commands, timed whole. Each function yields labels and figures."""

import shutil
import tempfile
from pathlib import Path

from benchmarks.common import timed_command


def timed(installation, *arguments):
    seconds, memory = timed_command(installation, *arguments)
    return f"{seconds:.{2 if seconds < 1 else 1}f} s, {memory:.1f} GB"


def stock_and_train(library, installation):
    for kind, path in zip(("books", "interactions"), library.files(installation.home.parent), strict=True):
        yield f"`import {kind}`", timed(installation, "import", kind, path)
    yield "`train`", timed(installation, "train")


def move(local, remote):
    """Yields the database as well."""
    archive = remote.home.parent / "archive"
    yield "SQLite", "`export store`", timed(local, "export", "store", archive)
    yield "PostgreSQL", "`import store`", timed(remote, "import", "store", archive)
    shutil.rmtree(archive)


def shelf():
    lines = [f"Title {place},Author {place},4,read" for place in range(200)]
    return "\n".join(["Title,Author,My Rating,Exclusive Shelf", *lines])


def the_others(library, installation):
    for arguments in (["--help"], ["keys"], ["migrate"], ["models", "list"]):
        yield f"`{' '.join(arguments)}`", timed(installation, *arguments)
    listed = installation.run("models", "list").splitlines()
    active = next(line.split()[0] for line in listed if " active " in line)
    yield "`models activate`", timed(installation, "models", "activate", active)
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch) / "file.csv"
        for kind in ("books", "interactions", "ratings"):
            yield f"`export {kind}`", timed(installation, "export", kind, file)
        seconds, memory = timed_command(installation, "export", "recommendations", file)
        rate = (file.read_bytes().count(b"\n") - 1) / 10 / seconds
        yield "`export recommendations`", f"{seconds:.1f} s, {memory:.1f} GB, {rate:,.0f} readers/s"
        file.write_text(shelf())
        yield "`import shelf`, 200 rows", timed(installation, "import", "shelf", file, "--user", "shelver")
        links = [f"book:{library.book(place)},prize,prize-{place % 100}" for place in range(10_000)]
        file.write_text("\n".join(["head,relation,tail", *links]))
        yield "`import graph`, 10,000 rows, dry run", timed(installation, "import", "graph", file, "--dry-run")
    if library.is_goodbooks:
        yield "`evaluate`", timed(installation, "evaluate")
        if installation.settings.get("database_url"):
            yield "`train`", timed(installation, "train")
