"""Book scores and reader bias, through the command and HTTP, beside the peers'.

Usage: python -m benchmarks.ratings [SECTION ...]
"""

import json

import matplotlib.pyplot as plt
import numpy as np
import polars as pl

from benchmarks.common import DATA, ROOT, book_ratings, chosen, peer, read, row, scratch_installation, table, write
from fairshelf.common.settings import Settings
from fairshelf.jobs.snapshot import take_snapshot
from fairshelf.jobs.trainer_client import start_trainer
from fairshelf.store.migrations import open_database
from fairshelf_model.config import RatingConfig, TrainingConfig
from fairshelf_model.evaluation.metrics import bands
from fairshelf_model.evaluation.ratings import score_quality
from tests.support.calls import get
from tests.support.libraries import simulated

GOODBOOKS = DATA / "goodbooks"
# The recommender plays no part here, so it gets as little time as it can.
QUICK = {"recommender": {"max_rounds": 1, "ranker": False}}
COUNTS = (1, 2, 3, 5, 10, 20, 50, 200)


def trained(installation, books, interactions):
    folder = installation.home.parent
    installation.run("import", "books", write(books, folder, "books"))
    installation.run("import", "interactions", write(interactions, folder, "ratings"))
    installation.run("train", "--config", json.dumps(QUICK))
    return folder / "ratings.csv.gz"


def best_of_peers(path, kind, ids, truth, usual):
    """Each peer at the setting that suits the truth best."""
    fits = json.loads(peer("peers", "ratings.py", path))
    tried = {
        name: [np.array([fit[kind].get(key, usual) for key in ids]) for fit in each] for name, each in fits.items()
    }
    return {name: min(each, key=lambda scores: np.var(scores - truth)) for name, each in tried.items()}


def covered(answers, truth):
    low, high = np.array([answer["interval"] for answer in answers]).T
    return (low <= truth) & (truth <= high)


def column(answers, name):
    return np.array([answer[name] for answer in answers], float)


def goodbooks():
    books, ratings, known = read(GOODBOOKS, "books"), read(GOODBOOKS, "ratings-thinned"), read(GOODBOOKS, "truth")
    ids, truth = known["book_id"].to_list(), known["rating"].cast(pl.Float64).to_numpy()
    with scratch_installation() as installation:
        path = trained(installation, books, ratings)
        with installation.serve() as client:
            answers = book_ratings(client, ids)
            seasoned = ratings.filter(pl.len().over("user_id") >= 10)["user_id"].unique().sort().sample(5000, seed=0)
            biases = [get(client, f"/users/{user}/bias")["bias"] for user in seasoned]
        raw, counts = column(answers, "raw_mean"), column(answers, "rating_count")
        methods = {"Fairshelf": column(answers, "debiased_rating")}
        snapshot = take_snapshot(open_database(Settings(**installation.settings)))
        keys = {book.book_id: book.key for book in snapshot.books}
        for label, config in (
            ("Without NMF", RatingConfig(factorisation=False)),
            ("Without GCN", RatingConfig(convolution=False)),
        ):
            with start_trainer() as trainer:
                scores = trainer.score_books(snapshot.library, TrainingConfig(ratings=config), lambda *_: None)
            methods[label] = scores[[keys[book] for book in ids]]
        peers = best_of_peers(path, "books", ids, truth, 0)
    with scratch_installation() as installation:
        trained(installation, books.select("book_id"), ratings)
        with installation.serve() as client:
            methods["With no metadata"] = column(book_ratings(client, ids), "debiased_rating")
    averages = [(raw * counts + votes * raw.mean()) / (counts + votes) for votes in (5, 10, 15, 20)]
    methods |= peers | {"Bayesian average": min(averages, key=lambda scores: np.var(scores - truth)), "Raw mean": raw}

    groups = list(bands(counts, COUNTS))
    table("Goodbooks, thinned", "Centred MSE", "Spearman", "Rank error", "NDCG")
    for name, scores in methods.items():
        row(name, *(f"{value:.4f}" for value in score_quality(scores, truth).model_dump().values()))
    table("MSE / rank error / NDCG by ratings", *(label for label, _ in groups))
    for name, scores in methods.items():
        figures = [score_quality(scores[band], truth[band]) for _, band in groups]
        row(name, *(f"{of.mse:.3f} / {of.rank_error:.2f} / {of.ndcg:.2f}" for of in figures))
    offset = np.mean(truth - methods["Fairshelf"])
    for label, target in (
        ("Interval holds the site's mean", truth),
        (f"The same, less the offset of {offset:.2f}", truth - offset),
    ):
        row(label, *(f"{covered(answers, target)[band].mean():.0%}" for _, band in groups))

    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3), layout="constrained")
    left.hist(biases, 40)
    left.set(xlabel="Bias in stars, readers with ten or more ratings", ylabel="Readers")
    for label, scores in (("Raw mean", raw), ("Fairshelf", methods["Fairshelf"]), ("All of Goodreads", truth)):
        right.hist(scores, np.linspace(1, 5, 41), histtype="step", label=label)
    right.set(xlabel="Rating, books with 1 to 20 ratings", ylabel="Books")
    right.legend(loc="upper left")
    figure.savefig(ROOT / "docs/images/distributions.png", dpi=90)


def simulation_figures(simulation):
    with scratch_installation() as installation:
        path = trained(installation, simulation.books.select("book_id"), simulation.interactions)
        users = simulation.interactions.drop_nulls("rating")["user_id"].unique().sort().to_list()[:8000]
        with installation.serve() as client:
            books = book_ratings(client, simulation.books["book_id"].to_list())
            readers = [get(client, f"/users/{user}/bias") for user in users]
        rated = column(books, "rating_count") > 0
        books, truth = [answer for answer in books if answer["rating_count"]], simulation.true_ratings[rated]
        biases = np.array([simulation.true_biases[user] for user in users])
        peer_scores = best_of_peers(path, "books", [answer["book_id"] for answer in books], truth, 0)
        peer_biases = best_of_peers(path, "readers", users, biases, 0)
    return books, truth, readers, biases, peer_scores["Surprise BaselineOnly"], peer_biases["Surprise BaselineOnly"]


def simulations():
    libraries = {
        "Usual": simulated(8000, 20_000, 1),
        "Hundreds of ratings each": simulated(6000, 1000, 2, books_each=600, rated_share=1),
        "Harsh raters gather": simulated(2000, 20_000, 3, books_each=30, gathering=0.5),
        "Nearly all rated once": simulated(2000, 40_000, 4, books_each=0.4, rated_share=1),
    }
    results = {name: simulation_figures(simulation) for name, simulation in libraries.items()}
    table("Simulated, no metadata", "Raw mean MSE", "BaselineOnly", "Fairshelf", "Bias RMSE, BaselineOnly", "Fairshelf")
    for name, (books, truth, readers, biases, peer_scores, peer_biases) in results.items():
        errors = [
            np.var(scores - truth)
            for scores in (column(books, "raw_mean"), peer_scores, column(books, "debiased_rating"))
        ]
        bias_errors = [np.sqrt(np.mean((found - biases) ** 2)) for found in (peer_biases, column(readers, "bias"))]
        row(name, *(f"{error:.4f}" for error in errors + bias_errors))

    simulation, (books, truth, *_) = libraries["Harsh raters gather"], results["Harsh raters gather"]
    by_rater = simulation.interactions.drop_nulls("rating").with_columns(
        pl.col("user_id").replace_strict(simulation.true_biases)
    )
    caused = dict(by_rater.group_by("book_id").agg(pl.mean("user_id")).rows())
    well_rated = column(books, "rating_count") >= 20
    caused = np.array([caused[answer["book_id"]] for answer in books])[well_rated]
    slopes = [
        np.polyfit(caused, (column(books, name) - truth)[well_rated], 1)[0] for name in ("raw_mean", "debiased_rating")
    ]
    print(f"\nOf the shift that gathered raters cause in the raw mean, {1 - slopes[1] / slopes[0]:.0%} is removed.")

    books, truth, readers, biases, *_ = results["Usual"]
    for name, answers, target in (("Books", books, truth), ("Readers", readers, biases)):
        groups = [(label, band) for label, band in bands(column(answers, "rating_count"), COUNTS) if band.sum() >= 50]
        table("Interval coverage by ratings", *(label for label, _ in groups))
        row(name, *(f"{covered(answers, target)[band].mean():.1%} of {band.sum():,}" for _, band in groups))


if __name__ == "__main__":
    for section in chosen({"goodbooks": goodbooks, "simulations": simulations}):
        section()
