"""Fairshelf's lists, through the command and HTTP, beside the peers'.

Usage: python -m benchmarks.ranking [SECTION ...]
"""

import json
import shutil
from functools import partial

import numpy as np
import polars as pl

from benchmarks.common import (
    DATA,
    DEPTH,
    books_by_reader,
    chosen,
    pair,
    peer,
    read,
    row,
    scratch_installation,
    served_quality,
    table,
    timed_command,
    write,
)
from tests.support.calls import recommended

SMALL = ("book-crossing", "lastfm")


def accuracy(name):
    folder = DATA / name
    table(name, "Recall / NDCG", "Training")
    peers = json.loads(peer("peers", "ranking.py", folder))
    if name == "lastfm":
        peers["RecBole LightGCN"] = json.loads(peer("recbole", "recbole_peer.py", folder, "LightGCN", 300))
    for method, figures in peers.items():
        row(method, pair(figures), f"{figures[2]:.1f} s")
    wanted = books_by_reader(read(folder, "test"))
    with scratch_installation() as installation:
        installation.load(folder)
        for seed in range(3 if name in SMALL else 1):
            seconds, memory = timed_command(installation, "train", "--seed", seed)
            with installation.serve() as client:
                recall, ndcg = served_quality(client, wanted)
            row(f"Fairshelf, seed {seed}", f"{recall:.4f} / {ndcg:.4f}", f"{seconds:.1f} s, {memory:.1f} GB")


def with_training_rows(installation, name, rows):
    """A copy of a benchmark folder with other training rows, imported and trained."""
    folder = installation.home.parent / name
    shutil.copytree(DATA / name, folder, copy_function=shutil.copyfile)
    folder.chmod(0o700)
    write(rows, folder, "train")
    installation.load(folder)
    installation.run("train")
    return folder


def less_data():
    table("Share of training data", "Best peer", "Its recall / NDCG", "Fairshelf")
    for name in SMALL:
        for share in (0.2, 0.4, 0.6, 0.8):
            with scratch_installation() as installation:
                folder = with_training_rows(
                    installation, name, read(DATA / name, "train").sample(fraction=share, seed=0)
                )
                with installation.serve() as client:
                    ours = served_quality(client, books_by_reader(read(folder, "test")))
                peers = json.loads(peer("peers", "ranking.py", folder, "--no-plain-ease"))
            leader = max(peers, key=peers.get)
            row(f"{name}, {share:.0%}", leader, pair(peers[leader]), pair(ours))


def new_readers():
    """A tenth of the readers at a time are left out of training, and their histories posted afterwards."""
    table("Readers", "In training", "Posted afterwards")
    for name in SMALL:
        train, test = read(DATA / name, "train"), read(DATA / name, "test")
        tenth = pl.col("user_id").str.slice(1).cast(pl.Int64) % 10
        with scratch_installation() as installation:
            with_training_rows(installation, name, train)
            with installation.serve() as client:
                present = [served_quality(client, books_by_reader(test.filter(tenth == part))) for part in range(4)]
        absent = []
        for part in range(4):
            with scratch_installation() as installation:
                with_training_rows(installation, name, train.filter(tenth != part))
                with installation.serve() as client:
                    client.post("/interactions", json=train.filter(tenth == part).to_dicts()).raise_for_status()
                    absent.append(served_quality(client, books_by_reader(test.filter(tenth == part))))
        row(name, pair(np.mean(present, 0)), pair(np.mean(absent, 0)))


def liked_books():
    """Goodbooks with a fifth held out, trained once with its ratings and once with every row a plain read."""
    ratings = read(DATA / "goodbooks", "ratings").sample(fraction=1, shuffle=True, seed=0)
    held, known = ratings[: len(ratings) // 5], ratings[len(ratings) // 5 :]
    readers = held["user_id"].unique(maintain_order=True).sample(10_000, seed=0)
    held = held.filter(pl.col("user_id").is_in(readers.implode()))
    table("Goodbooks", "Held-out 4 and 5 star books found", "1 and 2 star books found", "Their share of all found")
    for label, rows in (("Ratings ignored", known.drop("rating")), ("Ratings used", known)):
        with scratch_installation() as installation:
            with_training_rows(installation, "goodbooks", rows)
            with installation.serve() as client:
                offered = [
                    (user, book) for user in readers for book in recommended(client, user, n=DEPTH, arrange=False)
                ]
        found = held.join(pl.DataFrame(offered, ["user_id", "book_id"], orient="row"), on=["user_id", "book_id"])
        stars = found["rating"].cast(pl.Int8)
        row(label, f"{(stars >= 4).sum():,}", f"{(stars <= 2).sum():,}", f"{(stars <= 2).mean():.1%}")


if __name__ == "__main__":
    sets = {name: partial(accuracy, name) for name in (*SMALL, "amazon-book")}
    for section in chosen(sets | {"less-data": less_data, "new-readers": new_readers, "liked-books": liked_books}):
        section()
