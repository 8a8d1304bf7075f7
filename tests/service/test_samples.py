"""Real files, read in place, with the right result for each."""

import pytest

from tests.support.calls import get, ids


@pytest.fixture
def load(plain, shared):
    return lambda kind, name, *options, status=0: plain.run(
        "import", kind, shared / "samples" / name, *options, status=status
    )


def test_amazon_childrens_books(load, plain, connect):
    assert "1,196 added" in load("books", "amazon-children-books.csv.gz")
    assert "0 added, 0 updated" in load("books", "amazon-children-books.csv.gz")
    client = connect(plain)
    liars, dinosaurs = (
        get(client, f"/books/{ids(get(client, '/books', q=title))[0]}")
        for title in ("We Were Liars", "Dinosaurs Before Dark")
    )
    assert (liars["min_age"], liars["max_age"]) == (12, None)
    assert dinosaurs["series"].startswith("Magic Tree House")


def test_book_crossing_after_a_spreadsheet(load, plain, connect):
    assert "1,500 added" in load("books", "bx-books-spreadsheet.csv")
    assert "--scale" in load("interactions", "bx-ratings-spreadsheet.csv", status=1)
    assert "2,000 added" in load("interactions", "bx-ratings-spreadsheet.csv", "--scale", "1-10")
    assert "--columns" in load("interactions", "bx-ratings-no-header.csv", status=1)
    assert "2,000 added" in load(
        "interactions", "bx-ratings-no-header.csv", "--scale", "1-10", "--columns", "user_id,isbn,rating"
    )
    assert plain.run("export", "interactions", "-").count(",,read") == 1154 + 1043
    client = connect(plain)
    assert {get(client, f"/books/{isbn}")["title"] for isbn in ("0002005018", "9780002005012")} == {"Clara Callan"}


def test_marc(load, plain, connect):
    assert ["20 added" in load("books", "marc21.mrc"), "2 added" in load("books", "marc21.xml")] == [True, True]
    book = get(connect(plain), "/books/11778504")
    assert (book["title"], book["authors"][0], book["isbn"]) == (
        "The pragmatic programmer: from journeyman to master",
        "Andrew Hunt",
        "020161622X",
    )


def test_goodbooks_and_two_readers_shelves(load, plain, shared, connect):
    assert "10,000 added" in load("books", "goodbooks-books.csv.gz")
    assert "Shelley" in load("shelf", "goodreads-export.csv", "--user", "ada")
    client = connect(plain)
    first = get(client, "/books/1")
    assert [first[name] for name in ("isbn", "other_isbns", "year", "series", "series_position")] == [
        "0439023483",
        [],
        2008,
        "The Hunger Games",
        1,
    ]
    assert get(client, "/books/2")["authors"] == ["J.K. Rowling", "Mary GrandPré"]
    assert (
        client.post("/users/bob/shelf", content=(shared / "samples/storygraph-export.csv").read_bytes()).json()[
            "unmatched"
        ]
        == []
    )
    ada, bob = (
        {
            item["book_id"]: item["rating"] or item["kind"]
            for item in get(client, f"/users/{user}/interactions")["items"]
        }
        for user in ("ada", "bob")
    )
    assert ada == {"1": 5, "184": 4, "7": "want", "59": "read"}
    assert bob == {"1": 4.25, "184": "read", "36": "dismiss", "77": "want"}
    assert "1 books were added" in load("shelf", "goodreads-export.csv", "--user", "ada", "--add-missing")
