"""Times every route and command, on SQLite and PostgreSQL. Needs wrk, taskset, PostgreSQL and two cores."""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.common import row, table
from benchmarks.speed import approximation, changes, commands, reads
from benchmarks.speed.libraries import LIBRARIES
from tests.support.installation import Installation
from tests.support.postgres import running_cluster

DATABASES = ("SQLite", "PostgreSQL")
PARTS = {
    "textbook": reads.textbook,
    "approximation": approximation.against_exact,
    "reads": reads.every_read,
    "workers": reads.two_workers,
    "retraining": reads.while_retraining,
    "commands": commands.the_others,
    "changes": changes.every_change,
}

parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
parser.add_argument("--libraries", nargs="+", choices=LIBRARIES, default=list(LIBRARIES))
parser.add_argument("--databases", nargs="+", choices=DATABASES, default=DATABASES)
parser.add_argument("--parts", nargs="*", choices=PARTS, default=list(PARTS))
parser.add_argument("--keep", type=Path, help="A folder for the trained stores, which a later run uses again.")
asked = parser.parse_args()


def measure(library, folder, cluster):
    """Yields a database, a label and a figure."""
    local = Installation(folder / "home")
    if not (local.home / "models").exists():
        yield from (("SQLite", *figure) for figure in commands.stock_and_train(library, local))
    if not library.served:
        return
    with tempfile.TemporaryDirectory() as scratch:
        remote = Installation(Path(scratch) / "home", database_url=cluster.new_database())
        if "PostgreSQL" in asked.databases:
            yield from commands.move(local, remote)
        for database, installation in zip(DATABASES, (local, remote), strict=True):
            for part in asked.parts if database in asked.databases else ():
                yield from ((database, *figure) for figure in PARTS[part](library, installation))


with tempfile.TemporaryDirectory() as scratch, running_cluster() as cluster:
    for name in asked.libraries:
        folder, figures = (asked.keep or Path(scratch)).resolve() / name, {}
        folder.mkdir(parents=True, exist_ok=True)
        for database, label, figure in measure(LIBRARIES[name], folder, cluster):
            print(name, database, label, figure, sep=": ", file=sys.stderr, flush=True)
            figures.setdefault(label, {})[database] = figure
        table(name, *asked.databases)
        for label, by_database in figures.items():
            row(label, *(by_database.get(database, "") for database in asked.databases))
