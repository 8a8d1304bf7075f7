import numpy as np

from fairshelf.demo.library import demo_simulation
from tests.support.calls import get, post, refusal
from tests.support.installation import eventually


def test_scores_are_nearer_the_simulated_truth_than_raw_means_are(client):
    simulation = demo_simulation()
    answers = [get(client, f"/books/{book_id}/debiased-rating") for book_id in simulation.books["book_id"]]
    rated = [
        (a["debiased_rating"], a["raw_mean"], truth)
        for a, truth in zip(answers, simulation.true_ratings, strict=True)
        if a["rating_count"]
    ]
    ours, raw, truth = np.array(rated).T
    assert np.mean((ours - truth) ** 2) < 0.5 * np.mean((raw - truth) ** 2)
    assert all(1 <= a["interval"][0] <= a["expected_rating"] <= a["interval"][1] <= 5 for a in answers)


def test_a_rating_reaches_the_readers_bias_at_once_and_the_book_soon(client):
    before = get(client, "/books/matilda/debiased-rating")
    post(client, "grump", "matilda", "holes", "wonder", "the-bfg", "hatchet", rating=2)
    bias = get(client, "/users/grump/bias")
    assert bias["rating_count"] == 5
    assert bias["interval"][0] < bias["bias"] < bias["interval"][1] < 0
    eventually(lambda: get(client, "/books/matilda/debiased-rating")["rating_count"] == before["rating_count"] + 1, 2)
    assert get(client, "/books/matilda/debiased-rating")["raw_mean"] < before["raw_mean"]


def test_a_book_that_nobody_rated_has_no_stars(trained, write, connect):
    trained.run("import", "books", write("book_id,title\nnew,A New Book\n"))
    answer = get(connect(trained), "/books/new/debiased-rating")
    assert (answer["debiased_rating"], answer["raw_mean"], answer["rating_count"]) == (None, None, 0)
    assert 3 < answer["expected_rating"] < 4.5


def test_an_unknown_book_is_named(client):
    assert "'nothing'" in refusal(client.get("/books/nothing/debiased-rating"), 404)
