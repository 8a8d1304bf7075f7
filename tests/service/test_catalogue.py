import pytest

from fairshelf.common.errors import InvalidError
from tests.support.calls import get, ids, post, recommended, refusal, segment
from tests.support.store import on_sqlite

PAPERBACK = {
    "title": "Matilda (Puffin)",
    "authors": ["Dahl, Roald"],
    "isbn": "0140328726",
    "tags": ["north"],
    "min_age": 9,
}


@pytest.mark.parametrize("book_id", ["/works/OL45804W", "a b/similar", "книга"])
def test_a_book_can_be_written_read_edited_and_deleted(empty, connect, book_id):
    client, path = connect(empty), f"/books/{segment(book_id)}"
    book = client.put(path, json=PAPERBACK | {"hidden": True}).json()
    assert book.items() >= (PAPERBACK | {"book_id": book_id}).items()
    assert client.put(path, json=book).json() == book == get(client, "/books/978-0-14-032872-1")
    assert client.patch(path, json={"year": 1988, "isbn": None}).json() == book | {
        "year": 1988,
        "isbn": None,
        "corrected": ["isbn", "year"],
    }
    assert client.put(path, json={"title": "Other"}).json().items() >= {"hidden": True, "authors": []}.items()
    assert client.delete(path).status_code == 204
    refusal(client.get(path), 404)


def test_bad_books_are_refused_and_a_batch_is_all_or_nothing(empty, connect):
    client = connect(empty)
    assert client.put("/books", json=[{"book_id": "a", "min_age": 9}]).json() == {
        "added": 1,
        "updated": 0,
        "unchanged": 0,
    }
    for fields in (
        {"isbn": "123"},
        {"title": "a\x00"},
        {"title": "x" * 1001},
        {"minage": 3},
        {"genres": ["a|b"]},
        {"book_id": "top"},
    ):
        refusal(client.put("/books", json=[{"book_id": "b"}, {"book_id": "c"} | fields]))
    assert "min_age above max_age" in refusal(client.patch("/books", json=[{"book_id": "a", "max_age": 3}]))
    refusal(client.patch("/books", json=[{"book_id": "a", "hidden": True}, {"book_id": "b"}]), 404)
    assert ids(get(client, "/books")) == ["a"]


def test_deleting_a_book_that_was_read_needs_a_flag(client):
    post(client, "ada", "matilda", rating=5)
    assert "with_interactions" in refusal(client.delete("/books", params={"book_id": ["matilda", "holes"]}), 409)
    assert client.delete("/books/matilda?with_interactions=true").status_code == 204
    assert get(client, "/users/ada/interactions")["items"] == []
    assert "matilda" not in recommended(client, "ada", author="Roald Dahl", n=50)
    client.put("/books/matilda", json={})
    assert get(client, "/books/matilda/debiased-rating")["rating_count"] == 0


def test_editions_merge_into_a_work_and_split_with_nothing_lost(client):
    def ratings():
        return [get(client, f"/books/{book}/debiased-rating") | {"book_id": None} for book in ("matilda", "paperback")]

    client.put("/books/paperback", json=PAPERBACK)
    post(client, "ada", "matilda", rating=1, timestamp="2024-01-01")
    post(client, "ada", "9780140328721", rating=5, timestamp="2024-02-01")
    post(client, "bob", "paperback", rating=4)
    client.service.live.follow_data()
    apart = ratings()
    (group,) = get(client, "/admin/duplicates")["items"]
    assert [book["book_id"] for book in group["books"]] == ["matilda", "paperback"]

    assert client.post("/books/matilda/merge", json={"editions": ["paperback"]}).json()["editions"] == [
        "matilda",
        "paperback",
    ]
    work, same = ratings()
    assert work == same
    assert (work["rating_count"], work["histogram"]["1"]) == (
        apart[0]["rating_count"] + 1,
        apart[0]["histogram"]["1"] - 1,
    )
    assert get(client, "/users/ada/bias")["rating_count"] == 1
    assert not {"matilda", "paperback"} & set(recommended(client, "bob", author="Roald Dahl", n=50))
    assert recommended(client, "cy", tag="North") == ["paperback"]
    assert [recommended(client, "cy", q="matilda", age=age) for age in (8, 9)] == [[], ["matilda"]]
    assert get(client, "/admin/duplicates")["items"] == []

    client.post("/books/matilda/split")
    assert ratings() == apart


def test_an_unknown_book_can_be_kept_until_the_catalogue_has_it(client):
    entry = [{"user_id": "ada", "book_id": "soon", "rating": 5}]
    assert client.post("/interactions?keep_unknown=true", json=entry).status_code == 200
    client.service.live.follow_data()
    assert "soon" not in ids(get(client, "/books/top", by="popularity", n=100))
    client.put("/books/soon", json={"title": "Soon"})
    assert get(client, "/books", q="soon")["items"][0]["rating_count"] == 1


def test_editing_one_book_of_a_library_of_bare_ids_leaves_the_rest(store, empty, connect):
    store.load("interactions", "user_id,book_id\n" + "".join(f"u{n},b{n}\n" for n in range(12)))
    client = connect(empty)
    client.patch("/books/b0", json={"hidden": True})
    client.put("/books/b1", json={"title": "One"})
    client.put("/books", json=[{"book_id": "b2", "title": "Two"}])
    client.delete("/books/b3?with_interactions=true")
    store.load("books", "book_id,min_age\nb4,8\n")
    assert "stay on lists" in store.summary.lines()[1]
    with pytest.raises(InvalidError, match="hide 9 of 10 books"):
        store.load("books", "book_id\nb4\n", sync=True, dry_run=True)
    post(client, "ada", "b5", "b12")
    client.service.live.follow_data()
    assert set(ids(get(client, "/books", n=50))) == {f"b{n}" for n in range(13)} - {"b0", "b3"}

    store.load("books", "book_id\n" + "".join(f"b{n}\n" for n in range(5, 10)))
    client.service.live.follow_data()
    assert set(ids(get(client, "/books", n=50))) == {f"b{n}" for n in range(10)} - {"b0", "b3"}
    refusal(client.post("/interactions", json=[{"user_id": "ada", "book_id": "b13"}]))


@pytest.mark.parametrize("arrival", ["file", "put", "patch"])
def test_loans_kept_under_an_isbn_join_the_book_that_arrives_with_it(store, empty, connect, arrival):
    client, loans = connect(empty), "user_id,isbn,rating\nada,0140328726,4\nnobody,0140328726,\nada,0439023483,\n"
    store.load("books", "book_id,isbn\nother,0439023483\nfox,\n")
    store.load("interactions", loans, anonymous=["nobody"])
    client.post("/interactions?keep_unknown=true", json=[{"user_id": "bob", "book_id": "978-0-14-032872-1"}])
    if arrival == "file":
        store.load("books", "book_id,isbn\nfox,9780140328721\n")
    else:
        client.request(arrival, "/books/fox", json={"isbn": "9780140328721"})
    assert (set(store.history("ada")), set(store.history("bob"))) == ({"fox", "other"}, {"fox"})
    assert ids(get(client, "/books", user_id="bob")) == ["other"]
    assert get(client, "/books/0140328726")["editions"] == ["fox"]
    assert store.load("interactions", loans, sync=True) == (0, 0, 2)


@on_sqlite
def test_a_bestseller_keeps_its_place_through_a_merge_and_a_split(trained, client):
    def places(book):
        lists = (recommended(client, "new", n=100), ids(get(client, "/books/top", by="popularity", n=100)))
        return [(*books, book).index(book) for books in (*lists, recommended(client, "fan", n=100))]

    best = recommended(client, "new")[0]
    post(client, "fan", *ids(get(client, f"/books/{best}/similar", n=3)))
    client.service.live.follow_data()
    before, neighbours = places(best), ids(get(client, f"/books/{best}/similar"))
    client.put("/books/reissue", json={"title": "A reissue"})
    client.post("/books/reissue/merge", json={"editions": [best]})
    assert (places("reissue"), ids(get(client, "/books/reissue/similar"))) == (before, neighbours)

    trained.run("train", "--config", '{"recommender": {"max_rounds": 3}}')
    client.service.live.follow_model()
    before = places("reissue")
    client.post(f"/books/{best}/split")
    assert places(best) == before
    assert places("reissue")[:2] == [100, 100]
