import pytest

from tests.support.calls import get, post, recommended, refusal, segment

POTTER = ["harry-potter-and-the-philosophers-stone", "harry-potter-and-the-chamber-of-secrets"]


def test_an_answer_has_the_contracts_shape(client):
    answer = get(client, "/recommend/reader-1", n=7)
    assert (answer["user_id"], answer["source"], len(answer["items"])) == ("reader-1", "personal", 7)
    assert answer["model_version"] == get(client, "/admin/models")["items"][0]["version"]
    fields = {"book_id", "title", "authors", "isbn", "image_url", "score", "debiased_rating", "rating_count"}
    assert all(item.keys() >= fields for item in answer["items"])
    scores = [item["score"] for item in answer["items"]]
    assert scores == sorted(scores, reverse=True)


def test_a_new_reader_gets_popular_books_and_then_their_own(client):
    assert get(client, "/recommend/newcomer")["source"] == "popular"
    post(client, "newcomer", *POTTER, rating=5)
    answer = get(client, "/recommend/newcomer", n=5, arrange=False)
    assert answer["source"] == "personal"
    assert sum(item["authors"] == ["J. K. Rowling"] for item in answer["items"]) >= 3
    assert not set(POTTER) & set(recommended(client, "newcomer", n=100))


@pytest.mark.parametrize("user_id", ["007", "/people/ada", "a b?c#d", "100%2F", "читатель"])
def test_ids_are_opaque(client, user_id):
    post(client, user_id, "matilda", rating=5)
    assert get(client, f"/recommend/{segment(user_id)}")["user_id"] == user_id
    assert get(client, f"/users/{segment(user_id)}/bias")["rating_count"] == 1
    assert get(client, "/users/7/bias")["rating_count"] == 0


@pytest.mark.parametrize(
    ("query", "cause"),
    [("agee=6", "agee"), ("n=0", "n:"), ("q=%00", "NUL"), ("n=1e9", "n:"), ("n=1&n=2", "twice"), ("n=%ff", "UTF-8")],
)
def test_a_bad_parameter_is_refused(client, query, cause):
    assert cause in refusal(client.get(f"/recommend/reader-1?{query}"))


def test_with_no_model_writes_work_and_reads_say_what_to_do(empty, connect):
    client = connect(empty)
    post(client, "ada", "any-id", rating=4)
    for path in ("/recommend/ada", "/users/ada/bias", "/books/any-id/debiased-rating"):
        assert "fairshelf train" in refusal(client.get(path), 503)
    assert get(client, "/health/ready")["model_version"] is None
