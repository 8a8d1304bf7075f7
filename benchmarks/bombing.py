"""Review bombing on goodbooks, through the command and HTTP. Usage: python -m benchmarks.bombing

Each attack takes 200 books of its own, and accounts of its own for each book. All are imported as
one undated file, so they are measured in one library, before and after one retraining.
"""

import json
import subprocess

import matplotlib.pyplot as plt
import numpy as np
import polars as pl

from benchmarks.common import ROOT, book_ratings, peer, read, row, scratch_installation, table, write
from benchmarks.ratings import GOODBOOKS, QUICK, column, trained
from tests.support.calls import get

BOOKS, ACCOUNTS = 200, 30
random = np.random.default_rng(0)
ratings = read(GOODBOOKS, "ratings").with_columns(pl.col("rating").cast(pl.Int64))
means = (
    ratings.group_by("book_id").agg(pl.mean("rating"), pl.len()).filter(pl.col("len") >= 95).sort("rating", "book_id")
)
poor, others = (list(random.permutation(part["book_id"])) for part in (means[:1200], means[1200:]))
seasoned = ratings.filter(pl.len().over("user_id") >= 50)["user_id"].unique().sort().to_numpy()
raters = dict(ratings.group_by("book_id").agg("user_id").rows())


def take(pool, count=BOOKS):
    return [str(pool.pop()) for _ in range(count)]


def attack(targets, stars, earlier, accounts=ACCOUNTS):
    """Each account first rates `earlier` untargeted books as their real raters might."""
    rows = []
    for book in targets:
        for account in (f"{book}-{number}" for number in range(accounts)):
            cover = random.choice(len(cover_books), earlier, replace=False)
            plausible = np.clip(np.round(random.normal(cover_means[cover], 0.8)), 1, 5).astype(int).tolist()
            rows += [
                (account, book, stars, None),
                *((account, cover_books[place], rating, None) for place, rating in zip(cover, plausible, strict=True)),
            ]
    return rows


def honest_news(targets):
    return [
        (user, book, 2, f"2025-{1 + place % 9:02}-{1 + place % 28:02}")
        for book in targets
        for place, user in enumerate(
            [str(user) for user in random.choice(seasoned, 200, replace=False) if user not in raters[book]][:ACCOUNTS]
        )
    ]


plans = {
    f"{stars} star, {'new accounts' if earlier == 0 else f'{earlier} earlier ratings'}": (
        take(poor if stars > 3 else others),
        stars,
        earlier,
    )
    for stars in (1, 2, 4, 5)
    for earlier in (0, 20)
}
plans["1 star, 60 earlier ratings"] = take(others, 40), 1, 60
curve = {
    (earlier, accounts): (take(others, 25), 1, earlier, accounts)
    for earlier in (0, 20)
    for accounts in (5, 10, 30, 60, 100)
}
honest = take(others)
untargeted = means.filter(pl.col("book_id").is_in([str(book) for book in others]))
cover_books, cover_means = untargeted["book_id"].to_list(), untargeted["rating"].to_numpy()
added = [entry for plan in (plans | curve).values() for entry in attack(*plan)] + honest_news(honest)
added = pl.DataFrame(added, {"user_id": str, "book_id": str, "rating": int, "timestamp": str}, orient="row")
groups = {name: plan[0] for name, plan in (plans | curve).items()} | {"Honest: 2 stars from seasoned readers": honest}

with scratch_installation() as installation:
    folder = installation.home.parent
    clean = trained(installation, read(GOODBOOKS, "books"), ratings)
    peers = [
        json.loads(peer("peers", "ratings.py", path))
        for path in (clean, write(pl.concat([ratings, added.drop("timestamp")]), folder, "all"))
    ]

    def measure():
        with installation.serve() as client:
            flagged = {item["book_id"] for item in get(client, "/admin/suspect-books", n=1000)["items"]}
            return {name: book_ratings(client, books) for name, books in groups.items()}, flagged

    before, falsely_flagged = measure()
    installation.run("import", "interactions", write(added, folder, "attacks"))
    live, _ = measure()
    # So many accounts that read at random may get the model rejected; it is measured all the same.
    installation.start(
        "train", "--config", json.dumps(QUICK), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ).wait()
    installation.run("models", "activate", installation.run("models", "list").split()[0])
    retrained, _ = measure()


def shifts(name):
    """Of the raw mean, BaselineOnly at its usual setting, ours live, and ours retrained."""
    baseline = [np.mean([fit["Surprise BaselineOnly"][5]["books"][book] for book in groups[name]]) for fit in peers]
    ours = [
        np.mean(column(after[name], "debiased_rating") - column(before[name], "debiased_rating"))
        for after in (live, retrained)
    ]
    return np.mean(column(live[name], "raw_mean") - column(before[name], "raw_mean")), baseline[1] - baseline[0], *ours


table("30 ratings on each book", "Raw mean", "BaselineOnly", "Fairshelf, live", "Fairshelf, retrained")
for name in groups:
    if name not in curve:
        row(name, *(f"{shift:+.2f}" for shift in shifts(name)))
print(f"\nBefore any attack, {len(falsely_flagged)} of 10,000 books were listed as suspect.")

figure, panels = plt.subplots(1, 2, figsize=(9, 3), sharey=True, layout="constrained")
for panel, earlier, title in zip(panels, (0, 20), ("New accounts", "Accounts with 20 earlier ratings"), strict=True):
    points = [key for key in curve if key[0] == earlier]
    lines = np.array([shifts(key) for key in points]).T
    for line, label in zip(lines, ("Raw mean", "BaselineOnly", "Fairshelf, live", "Fairshelf, retrained"), strict=True):
        panel.plot([100 * accounts / (accounts + 100) for _, accounts in points], line, marker="o", label=label)
    panel.set(title=title, xlabel="Attackers' share of a book's ratings, %")
panels[0].set_ylabel("Shift in stars")
panels[0].legend()
figure.savefig(ROOT / "docs/images/bombing.png", dpi=90)
