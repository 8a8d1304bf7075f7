"""Importing simulated interactions, beside a bare executemany. Usage: python -m benchmarks.importing [SECTION ...]"""

import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import psycopg

from benchmarks.common import chosen, row, scratch_installation, table, timed_command
from tests.support.calls import post
from tests.support.libraries import simulated
from tests.support.postgres import running_cluster


def stocked(installation, simulation):
    folder = installation.home.parent
    simulation.books.select("book_id").write_csv(folder / "books.csv")
    simulation.interactions.write_csv(folder / "rows.csv")
    installation.run("import", "books", folder / "books.csv")
    return folder / "rows.csv"


def bare_seconds(installation, interactions):
    """The same rows again, already keyed and in memory, into the emptied table, in one durable transaction."""
    keys = pl.col("user_id", "book_id").rank("dense") - 1
    rows = interactions.select(
        keys, pl.lit(3), "timestamp", "rating", rated="timestamp", arrived="timestamp", fed=True
    ).rows()
    if url := installation.settings.get("database_url"):
        connection, mark = psycopg.connect(url, options="-c search_path=fairshelf"), "%s"
    else:
        connection, mark = sqlite3.connect(installation.home / "fairshelf.db"), "?"
        connection.executescript("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")
    connection.execute("TRUNCATE interactions" if url else "DELETE FROM interactions")
    connection.commit()
    start = time.perf_counter()
    connection.cursor().executemany(f"INSERT INTO interactions VALUES ({', '.join([mark] * 8)})", rows)
    connection.commit()
    seconds = time.perf_counter() - start
    connection.close()
    return seconds


def million():
    simulation = simulated(20_000, 53_000)
    table(f"{len(simulation.interactions):,} interactions", "fairshelf import", "Bare executemany")
    with running_cluster() as cluster:
        for name, url in (("SQLite", None), ("PostgreSQL", cluster.new_database())):
            with scratch_installation(database_url=url) as installation:
                seconds, _ = timed_command(installation, "import", "interactions", stocked(installation, simulation))
                row(name, f"{seconds:.1f} s", f"{bare_seconds(installation, simulation.interactions):.1f} s")


def ten_million():
    simulation = simulated(200_000, 520_000)
    with scratch_installation() as installation, ThreadPoolExecutor(1) as pool:
        path, waits = stocked(installation, simulation), []
        with installation.serve("--no-jobs") as client:
            importing = pool.submit(timed_command, installation, "import", "interactions", path)
            while not importing.done():
                start = time.perf_counter()
                post(client, f"web-{len(waits)}", "book-1", rating=4)
                waits.append(time.perf_counter() - start)
                time.sleep(0.2)
    seconds, memory = importing.result()
    table(f"{len(simulation.interactions):,} interactions", "Time", "Memory", "HTTP writes meanwhile", "The slowest")
    row("SQLite", f"{seconds:.0f} s", f"{memory:.2f} GB", len(waits), f"{max(waits):.2f} s")


if __name__ == "__main__":
    for section in chosen({"million": million, "ten-million": ten_million}):
        section()
