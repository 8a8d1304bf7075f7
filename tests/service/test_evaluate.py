import json

import numpy as np
import polars as pl
import pytest

from fairshelf.demo.library import demo_simulation
from tests.support.calls import recommended
from tests.support.installation import QUICK
from tests.support.store import on_sqlite


@pytest.fixture
def halves(plain, write):
    """The demo library with its latest loans left out of the store, and those loans."""
    simulation = demo_simulation()
    loans, late = simulation.interactions.drop("rating"), pl.col("timestamp") > pl.col("timestamp").quantile(0.9)
    plain.run("import", "books", write(simulation.books.write_csv()))
    plain.run("import", "interactions", write(loans.filter(~late).write_csv()))
    return loans.filter(late)


def test_its_figures_are_those_of_the_lists_that_http_serves(plain, halves, write, connect):
    result = json.loads(plain.run("evaluate", "--test", write(halves.write_csv()), "--json"))["ranking"]
    assert "No model" in plain.run("models", "list")
    plain.run("train")
    client, discounts = connect(plain), 1 / np.log2(np.arange(2, 22))
    served = [
        (recommended(client, user, n=20, arrange=False), books)
        for user, books in halves.group_by("user_id").agg("book_id").rows()
    ]
    ndcg = np.mean([np.isin(offered, books) @ discounts / discounts[: len(books)].sum() for offered, books in served])
    ours = result["methods"]["fairshelf"]
    assert ours["ndcg"]["value"] == pytest.approx(ndcg, abs=1e-9)
    assert ours["coverage"]["value"] == len({book for offered, _ in served for book in offered}) / 302
    assert sum(band["readers"] for band in ours["by_history"]) == result["readers"] == len(served)
    assert ours["recall"]["low"] > result["methods"]["popularity"]["recall"]["high"]


@pytest.mark.usefixtures("halves")
def test_a_dated_library_is_replayed_by_default(plain):
    printed = plain.run("evaluate", "--config", QUICK)
    assert all(
        word in printed
        for word in ("(time)", "visits", "item-kNN + TF-IDF", "popularity", "Coverage", "Recall by history", "±")
    )


def test_data_that_cannot_be_split_gets_a_reason(plain, write):
    plain.run("import", "interactions", write("user_id,book_id\na,1\nb,2\n"))
    assert "--split random" in plain.run("evaluate", "--split", "time", status=1)
    assert "two or more" in plain.run("evaluate", status=1)


@on_sqlite
def test_book_scores_are_judged_by_seasoned_raters(trained):
    result = json.loads(
        trained.run(
            "evaluate", "--json", "--readers", 50, "--config", '{"recommender": {"max_rounds": 1, "ranker": false}}'
        )
    )["ratings"]
    assert result["books"] > 100
    assert result["methods"]["fairshelf"]["mse"] < result["methods"]["raw mean"]["mse"]
