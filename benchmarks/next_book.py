"""The next book: a test file is replayed in order, through HTTP. Usage: python -m benchmarks.next_book [SET ...]"""

from functools import partial

import polars as pl

from benchmarks.common import DATA, DEPTH, chosen, quality, read, row, scratch_installation, table, timed_command
from tests.support.calls import recommended


def replay(client, earlier, test, posting):
    """Asks for lists before each visit, and returns them by `arrange`, with the books of each visit that were new."""
    had = {user: set(books) for user, books in earlier.group_by("user_id").agg("book_id").rows()}
    test = test.sort("timestamp", maintain_order=True).with_columns(day=pl.col("timestamp").str.slice(0, 10))
    lists, wanted = {False: {}, True: {}}, {}
    for (user, day), visit in test.group_by("user_id", "day", maintain_order=True):
        if user in had and (new := set(visit["book_id"]) - had[user]):
            wanted[user, day] = new
            for arrange, made in lists.items():
                made[user, day] = recommended(client, user, n=DEPTH, arrange=arrange)
        had.setdefault(user, set()).update(visit["book_id"])
        if posting:
            post_rows(client, visit.drop("day"))
    return lists, wanted


def post_rows(client, rows):
    rows = rows.with_columns(pl.col("^rating$").cast(pl.Float64))
    for batch in rows.iter_slices(10_000):
        client.post("/interactions", json=batch.to_dicts()).raise_for_status()


def next_book(name):
    folder, earlier = DATA / name, read(DATA / name, "train")
    with scratch_installation() as installation:
        installation.load(folder)
        seconds, memory = timed_command(installation, "train")
        with installation.serve("--no-jobs") as client:
            # A set with `posted` is judged by leave-one-out: those rows are posted, and then nothing more.
            if leaves_one_out := (folder / "posted.csv.gz").exists():
                post_rows(client, posted := read(folder, "posted"))
                earlier = pl.concat([earlier, posted])
            lists, wanted = replay(client, earlier, read(folder, "test"), not leaves_one_out)
    figures = ("{:.4f} / {:.4f}".format(*quality(made, wanted)) for made in lists.values())
    row(name, *figures, f"{len(wanted):,}", f"{seconds:.0f} s, {memory:.1f} GB")


if __name__ == "__main__":
    sections = chosen(
        {name: partial(next_book, name) for name in ("swiss-library", "goodreads-shelves", "amazon-beauty")}
    )
    table("Set", "Recall / NDCG", "Arranged", "Visits", "Training")
    for section in sections:
        section()
