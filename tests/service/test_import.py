import gzip

import pytest

from fairshelf.errors import InvalidError
from fairshelf.files.books import import_books
from fairshelf.files.graph import import_graph
from fairshelf.files.interactions import import_interactions
from fairshelf.jobs.snapshot import take_snapshot
from fairshelf.store import books, histories

BOOKS = "book_id,title,authors,year,isbn,shelf mark\n007,Matilda,Roald Dahl|Quentin Blake,1988,0-14-032872-6,A\n7,Holes,,,123,B\n"


def quiet(*_):
    pass


def counts(summary):
    return summary.added, summary.updated, summary.unchanged


def test_books_are_added_then_updated_in_part(database, write):
    summary = import_books(database, write(gzip.compress(BOOKS.encode()), "books.csv.gz"), quiet)
    assert (counts(summary), summary.ignored_columns) == ((2, 0, 0), ["shelf mark"])
    assert counts(import_books(database, write(BOOKS), quiet)) == (0, 0, 2)
    assert counts(import_books(database, write("book_id,year\n007,1989\n"), quiet)) == (0, 1, 0)
    with database.read() as connection:
        found = books.by_id(connection, ["007", "7"])
    assert (found["007"].authors, found["007"].year, found["007"].isbn) == (
        ("Roald Dahl", "Quentin Blake"),
        1989,
        "0140328726",
    )
    assert (found["7"].title, found["7"].isbn) == ("Holes", None)


def test_interactions_fold_to_the_latest_and_import_twice_changes_nothing(database, write):
    rows = "user_id,book_id,rating,kind,timestamp\na,1,5,,2024-02-01\na,1,2,,2024-01-01\na,1,,view,2024-03-01T10:00:00Z\nb,1,3.5,,\n"
    assert counts(import_interactions(database, write(rows), quiet)) == (2, 0, 2)
    assert counts(import_interactions(database, write(rows), quiet)) == (0, 0, 4)
    assert counts(import_interactions(database, write("user_id,book_id,rating\na,1,1\nb,1,1\n"), quiet)) == (0, 1, 1)
    with database.read() as connection:
        assert [histories.of_user(connection, user).history.stars.tolist() for user in "ab"] == [[5], [1]]


@pytest.mark.parametrize(
    "row", ["a,1,6,,", "a,1,nan,,", "a,,3,,", "a,1,,lent,", "a,1,3,want,", "a,1,3,,2999-01-01", "a,1,3,,soon"]
)
def test_a_bad_row_is_named_by_line_and_nothing_is_stored(database, write, row):
    with pytest.raises(InvalidError, match="line 3"):
        import_interactions(database, write(f"user_id,book_id,rating,kind,timestamp\nb,1,3,,\n{row}\n"), quiet)
    with database.read() as connection:
        assert histories.of_user(connection, "b").key is None


def test_triples_join_the_graph_and_must_touch_a_book(database, write):
    import_books(database, write("book_id\n1\n2\n3\n"), quiet)
    with pytest.raises(InvalidError, match="book:ID"):
        import_graph(database, write("head,relation,tail\n1,about,dragons\n"), quiet)
    triples = "head,relation,tail\nbook:1,about,dragons\ndragons,in,book:2\nbook:3,sequel of,book:1\n"
    assert counts(import_graph(database, write(triples), quiet)) == (3, 0, 0)
    graph = take_snapshot(database).library.graph
    assert sorted(graph.books[graph.entities == entity].tolist() for entity in range(graph.entity_count)) == [
        [0, 1],
        [0, 2],
    ]


def test_a_missing_file_is_a_sentence(plain):
    assert "nowhere.csv" in plain.run("import", "books", "nowhere.csv", status=1)
