import numpy as np
import pytest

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


def test_a_books_answer_accounts_for_its_score(client):
    answer = get(client, "/books/matilda/debiased-rating")
    assert sum(answer["histogram"].values()) == answer["rating_count"]
    assert sum(answer["adjustments"].values()) == pytest.approx(
        answer["debiased_rating"] - answer["raw_mean"], abs=1e-6
    )
    page = get(client, "/debiased-ratings", book_id=["holes", "nothing", "matilda"])
    assert (page["items"][1], page["items"][0]["book_id"], page["unknown"]) == (answer, "holes", ["nothing"])


def test_changing_and_removing_a_rating_undoes_it(client):
    def book():
        return get(client, "/books/holes/debiased-rating")

    before = book()
    for stars in (1, 5):
        post(client, "reader-1", "holes", rating=stars)
        eventually(lambda stars=stars: book()["histogram"][str(stars)] > before["histogram"][str(stars)], 2)
    client.delete("/users/reader-1/interactions/holes")
    eventually(lambda: book() == before, 2)


def test_readers_get_plain_labels_and_predictions(client):
    books = [item["book_id"] for item in get(client, "/books/top", by="popularity", n=20)["items"]]
    post(client, "harsh", *books, rating=2)
    post(client, "generous", *books, rating=5)
    post(client, "erratic", *books[::2], rating=1)
    post(client, "erratic", *books[1::2], rating=5)
    post(client, "too few ratings", books[0], rating=1)
    for book in books:
        post(client, "fair", book, rating=get(client, f"/books/{book}/debiased-rating")["debiased_rating"])
    answers = {
        name: get(client, f"/users/{name}/bias") for name in ("harsh", "generous", "erratic", "fair", "too few ratings")
    }
    assert [answer["label"] for answer in answers.values()] == list(answers)
    assert (answers["erratic"]["extremeness"], answers["harsh"]["extremeness"]) == (1, 0)
    predicted = [
        get(client, f"/users/{name}/predicted-rating/beloved")["predicted_rating"]
        for name in ("harsh", "fair", "generous")
    ]
    assert 1 <= predicted[0] < predicted[1] - 0.5 < predicted[2] - 0.8 <= 4.2


def test_a_bombed_book_holds_its_score_and_is_listed(client):
    assert get(client, "/admin/suspect-books")["items"] == []
    page = get(client, "/books/top", by="popularity", n=100)["items"]
    book = min(page, key=lambda item: abs(item["rating_count"] - 100))["book_id"]
    before = get(client, f"/books/{book}/debiased-rating")
    client.post("/interactions", json=[{"user_id": f"new-{n}", "book_id": book, "rating": 1} for n in range(30)])
    (suspect,) = eventually(lambda: get(client, "/admin/suspect-books")["items"], 2)
    after = suspect["rating"]
    assert (suspect["book_id"], suspect["star"]) == (book, 1)
    assert before["debiased_rating"] - after["debiased_rating"] < 0.1 < 0.25 < before["raw_mean"] - after["raw_mean"]
    assert after["discounted_count"] > 25
    assert after["adjustments"]["discounted_ratings"] > 0.15


def test_one_five_star_vote_cannot_lead_the_top_list(client):
    client.put("/books/new", json={"title": "New"})
    post(client, "reader-1", "new", rating=5)
    eventually(lambda: get(client, "/books/new/debiased-rating")["rating_count"], 2)
    items = get(client, "/books/top", n=100, arrange=False)["items"]
    assert (len(items), "new" in [item["book_id"] for item in items]) == (100, False)
    ratings = [item["debiased_rating"] for item in items[:50]]
    assert ratings == sorted(ratings, reverse=True)
