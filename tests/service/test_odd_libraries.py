import pytest

from tests.support.calls import get, post, recommended

CATALOGUE = "book_id,title,authors\n" + "".join(f"b{n},Book {n},Author {n % 3}\n" for n in range(9))
TEN_ROWS = "user_id,book_id,rating\n" + "".join(f"u{n % 4},b{n % 9},{n % 5 + 1}\n" for n in range(10))
LOANS = "user_id,book_id\n" + "".join(f"u{u},b{(u + step) % 9}\n" for u in range(200) for step in range(3))


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize(
    ("books", "interactions"),
    [(CATALOGUE, None), (None, TEN_ROWS), (CATALOGUE, LOANS)],
    ids=["no readers", "ten rows and no metadata", "no ratings"],
)
def test_a_small_or_odd_library_trains_and_answers(plain, write, connect, books, interactions, preset):
    for kind, content in (("books", books), ("interactions", interactions)):
        if content:
            plain.run("import", kind, write(content))
    plain.run("train", "--preset", preset)
    client = connect(plain)
    assert len(recommended(client, "new")) == 9
    post(client, "new", "b0", rating=5)
    offered = recommended(client, "new")
    assert sorted(offered) == [f"b{n}" for n in range(1, 9)]
    assert get(client, "/users/new/bias")["bias"] > 0
    assert 1 <= get(client, "/books/b1/debiased-rating")["expected_rating"] <= 5
    if interactions is None and preset == "default":
        assert set(offered[:2]) == {"b3", "b6"}


def test_an_empty_store_says_what_to_import(plain):
    assert "fairshelf import books" in plain.run("train", status=1)
