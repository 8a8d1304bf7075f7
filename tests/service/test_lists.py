from datetime import UTC, datetime

import pytest

from fairshelf.demo.library import demo_simulation
from tests.support.calls import get, ids, post, recommended, refusal
from tests.support.installation import PUBLIC_KEY, bearer, eventually
from tests.support.store import on_sqlite

BOOKS = {book["book_id"]: book for book in demo_simulation().books.to_dicts()}
YEAR = datetime.now(UTC).year
POTTER = [book_id for book_id, book in BOOKS.items() if book["series"] == "Harry Potter"]
LISTS = ["/books", "/books/top", "/books/top?by=newest", "/books/top?by=popularity", "/books/dune/similar"]


def suits(book_id, age):
    return BOOKS[book_id]["min_age"] <= age <= (BOOKS[book_id]["max_age"] or 200)


def every_list(client, user_id, **params):
    yield get(client, f"/recommend/{user_id}", **params)
    for path in LISTS:
        path, _, by = path.partition("?by=")
        yield get(client, path, user_id=user_id, **params, **({"by": by} if by else {}))


def test_a_stored_birth_year_limits_every_list_and_no_request_widens_it(client):
    client.put("/books/unknown", json={"title": "Of Unknown Age"})
    post(client, "kim", "dune", "it", rating=5)
    client.put("/users/kim", json={"birth_year": YEAR - 8})
    client.put("/users/kim", json={"favourite_genres": ["mystery"]})
    fitting = {book for book in BOOKS if suits(book, 7)}
    for params in ({}, {"age": 30}, {"allow_unknown_age": True}):
        for answer in every_list(client, "kim", n=100, **params):
            assert len(ids(answer)) == min(len(fitting), 100)
            assert set(ids(answer)) <= fitting
    assert set(recommended(client, "kim", n=100, grade=5)) == {book for book in fitting if suits(book, 10)}


def test_unknown_ages_stay_out_unless_let_in_and_the_answer_says_so(client):
    client.put("/books/unknown", json={"genres": ["dinosaurs"]})
    short = get(client, "/recommend/anyone", age=4, genre="Dinosaurs")
    assert len(short["items"]) == 3
    assert "unknown age (1)" in short["notice"]
    for params in ({"age": 4, "allow_unknown_age": True}, {"age": 18}):
        answer = get(client, "/recommend/anyone", genre="dinosaurs", **params)
        assert ("unknown" in ids(answer), answer["notice"]) == (True, None)


def test_a_new_child_gets_a_fitting_first_list(client):
    answer = client.post(
        "/recommend", json={"books": ["the-gruffalo", "stick-man"], "age": 4, "n": 5}, headers=bearer(PUBLIC_KEY)
    ).json()
    assert (answer["source"], answer["user_id"]) == ("personal", None)
    assert all(suits(book, 4) for book in ids(answer))
    assert sum("Julia Donaldson" in item["authors"] for item in answer["items"]) >= 2
    assert "'nothing'" in refusal(client.post("/recommend", json={"books": ["nothing"]}))
    assert "agee" in refusal(client.post("/recommend", json={"books": [], "agee": 4}))

    client.put(
        "/users/new", json={"favourite_genres": ["Dragons"], "excluded_genres": ["humour"], "languages": ["eng"]}
    )
    genres = [BOOKS[book]["genres"] for book in recommended(client, "new", n=30, arrange=False)]
    assert all("dragons" in names for names in genres[:5])
    assert len(genres) == 30
    assert not any("humour" in names for names in genres)


def test_the_public_key_cannot_name_a_reader(client):
    assert client.get("/books/top", headers=bearer(PUBLIC_KEY)).status_code == 200
    for path in ("/books", "/books/top", "/books/dune/similar"):
        refusal(client.get(path, params={"user_id": "reader-1"}, headers=bearer(PUBLIC_KEY)), 403)


def test_pages_never_repeat_even_as_the_reader_rates(client):
    seen, params = [], {"n": 37, "exclude_genre": "horror"}
    while True:
        page = get(client, "/recommend/ada", **params)
        seen += ids(page)
        if page["next_cursor"] is None:
            break
        params["cursor"] = page["next_cursor"]
        post(client, "ada", seen[-1], rating=5)
    assert sorted(seen) == sorted(book for book in BOOKS if "horror" not in BOOKS[book]["genres"])
    for path, changes in (
        ("/recommend/bob", {}),
        ("/recommend/ada", {"age": 9}),
        ("/recommend/ada", {"cursor": params["cursor"][:-9]}),
    ):
        assert "cursor" in refusal(client.get(path, params=params | changes))


def test_limits_by_author_and_rating_still_fill_the_list(client):
    post(client, "ada", "matilda", POTTER[0], rating=5)
    items = get(client, "/recommend/ada", n=60, max_per_author=1, min_rating=3.4)["items"]
    authors = [name for item in items for name in item["authors"]]
    assert (len(items), len(set(authors))) == (60, len(authors))
    assert min(item["debiased_rating"] for item in items) >= 3.4
    assert set(recommended(client, "ada", author=["JK Rowling", "j.k. rowling"])) == set(POTTER[1:])


@pytest.mark.parametrize(("read", "due"), [([], [0]), ([0], [1]), ([0, 2], [1]), ([2], [3]), ([6], [])])
def test_only_the_volume_that_is_due_is_offered(client, read, due):
    client.put("/books/prequel", json={"authors": ["J. K. Rowling"], "series": "Harry Potter", "series_position": 0.5})
    post(client, "ada", *(POTTER[place] for place in read))
    assert recommended(client, "ada", author="J. K. Rowling", next_in_series=True) == [POTTER[place] for place in due]


def test_reasons_are_true_and_name_only_liked_books_of_the_readers_own(client):
    own = ["matilda", POTTER[0], "holes"]
    post(client, "ada", *own, rating=5)
    post(client, "ada", "the-lightning-thief", rating=1)
    readers = dict(demo_simulation().interactions.group_by("book_id").agg("user_id").rows())
    kinds = set()
    for item in get(client, "/recommend/ada", n=60, explain=True)["items"]:
        assert item["reasons"]
        for reason in item["reasons"]:
            kinds.add(reason["kind"])
            assert reason["book_id"] in (*own, None)
            if field := {"next_in_series": "series", "same_series": "series", "same_author": "authors"}.get(
                reason["kind"]
            ):
                assert BOOKS[item["book_id"]][field] == BOOKS[reason["book_id"]][field]
            if reason["kind"] == "next_in_series":
                assert (reason["book_id"], item["book_id"]) == tuple(POTTER[:2])
            if reason["kind"] in ("often_read_with", "often_read_after"):
                assert len(set(readers[item["book_id"]]) & set(readers[reason["book_id"]])) >= 3
    assert kinds >= {"next_in_series", "same_series", "same_author", "often_read_after"}


def test_new_books_edits_and_hiding_reach_another_worker_with_no_retraining(trained, connect):
    writer, other = connect(trained), connect(trained)
    post(writer, "ada", "matilda", "the-bfg", "the-twits", rating=5)
    writer.put(
        "/books/esio",
        json={
            "title": "Esio Trot",
            "authors": ["Roald Dahl"],
            "genres": ["humour", "fantasy"],
            "min_age": 7,
            "year": YEAR,
        },
    )
    writer.put("/books", json=[{"book_id": f"z{n}", "authors": ["Zed Newcomer"]} for n in range(2)])
    post(writer, "zed", "z0")
    assert recommended(other, "zed")[0] == "z1"
    eventually(lambda: ids(get(other, "/books", q="esio")) == ["esio"], 2)
    assert "esio" in recommended(other, "ada", n=20, age=8)
    assert sum(item["authors"] == ["Roald Dahl"] for item in get(other, "/books/esio/similar", n=10)["items"]) == 3
    assert ids(get(other, "/books/top", by="newest", n=1)) == ["esio"]

    assert "esio" not in recommended(other, "zed", n=50)
    writer.patch("/books/esio", json={"authors": ["Zed Newcomer"]})
    eventually(lambda: "esio" in recommended(other, "zed", n=2, arrange=False), 2)
    writer.patch("/books/esio", json={"hidden": True})
    eventually(lambda: "esio" not in recommended(other, "zed", n=100), 2)


def test_recent_loans_lead_the_popularity_shelf(client):
    client.post("/interactions", json=[{"user_id": f"new-{n}", "book_id": "beloved"} for n in range(10)])
    eventually(lambda: ids(get(client, "/books/top", by="popularity", n=1)) == ["beloved"], 2)
    assert recommended(client, "nobody", n=1) == ["beloved"]


def test_search_ignores_case_accents_and_plurals(client):
    client.put(
        "/books/rex", json={"title": "Rex", "description": "A shy DINOSAUR learns to roar.", "isbn": "0-14-032872-6"}
    )
    client.put("/books/ja", json={"title": "魔女の宅急便"})
    for query, first in [
        ("saint-exupery", "the-little-prince"),
        ("MUÑOZ", "esperanza-rising"),
        ("dog man", "dog-man"),
        ("phantom tollb", "the-phantom-tollbooth"),
        ("charlotte\u2019s web", "charlottes-web"),
        ("shy dinosaurs", "rex"),
        ("978-0-14-032872-1", "rex"),
        ("宅急便", "ja"),
    ]:
        assert ids(get(client, "/books", q=query))[0] == first
    assert ids(get(client, "/books", q="%_*")) == []
    assert set(recommended(client, "reader-1", q="dinosaurs")) >= {
        "rex",
        "dinosaurs-before-dark",
        "danny-and-the-dinosaur",
    }


@on_sqlite
def test_a_reader_who_has_grown_gets_books_for_their_age_now(client):
    early, late = (
        [name for name, book in BOOKS.items() if low <= book["min_age"] <= high] for low, high in ((0, 4), (12, 15))
    )
    for name, first, second in (("grown", "2016", "2026"), ("swapped", "2026", "2016")):
        for books, year in ((early[:12], first), (late[:4], second)):
            post(client, name, *books, timestamp=f"{year}-03-01")
    grown, swapped = (len(set(recommended(client, name)) & set(early)) for name in ("grown", "swapped"))
    assert grown <= 2
    assert swapped >= 7
