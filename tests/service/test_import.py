import gzip
import io
import json
import signal
import subprocess

import openpyxl
import polars as pl
import pymarc
import pytest
import sqlalchemy as sa
from hypothesis import given
from hypothesis import strategies as st

from fairshelf.common import clock
from fairshelf.common.errors import InvalidError
from fairshelf.jobs.snapshot import take_snapshot
from fairshelf.store import counts, jobs, schema
from fairshelf.store.state import read_state
from tests.support.calls import get, ids, post, recommended
from tests.support.installation import eventually, finished_job

CLEAN = "book_id,title,authors,year,isbn,min_age,max_age\n007,Émile et les détectives,Erich Kästner|Walter Trier,1929,0140328726,8,12\n7,Holes,Louis Sachar,1998,,10,\n"
ROWS = [
    ["007", "Émile et les détectives", "Erich Kästner|Walter Trier", 1929.0, 140328726, 8, 12],
    ["7", "Holes", "Louis Sachar", 1998.0, None, 10, None],
]
HEADER = CLEAN.split("\n")[0].split(",")
ISBNS = ["0002005018", "0060973129", "0140328726", "0195153448", "034545104X", "0439023483"]


def workbook():
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in [["Our catalogue"], [], HEADER, *ROWS]:
        book.active.append(row)
    book.save(content)
    return content.getvalue()


def parquet():
    content = io.BytesIO()
    pl.DataFrame(ROWS, HEADER, orient="row").with_columns(pl.col("authors").str.split("|")).write_parquet(content)
    return content.getvalue()


FORMS = {
    "gzip": gzip.compress(CLEAN.encode()),
    "utf-16 tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": CLEAN.replace(",", ";").replace("\n", "\r\n").encode("cp1252"),
    "titles and blanks": ("Stock, March\n\n" + CLEAN.replace("\n", "\n,,,,,,\n")).encode("utf-8-sig"),
    "typed": 'Book ID, Name, Author, Published, ISBN, Age\n007, Émile et les détectives,"Erich Kästner, Walter Trier",1929.0,140328726,Ages: 8 - 12 years\n7,Holes,Louis Sachar,1998-08-20,N/A,10+\n',
    "json lines": "\n".join(json.dumps(dict(zip(HEADER, row, strict=True))) for row in ROWS),
    "workbook": workbook(),
    "parquet": parquet(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_file_gives_the_clean_result(lite, form):
    assert lite.load("books", FORMS[form]) == (2, 0, 0)
    assert lite.load("books", CLEAN) == (0, 0, 2)


def test_a_file_with_fewer_columns_blanks_nothing(store):
    store.load("books", CLEAN)
    assert store.load("books", "book_id,year,shelf mark\n007,1931,A\n") == (0, 1, 0)
    book = store.books()["007"]
    assert (book.year, book.isbn, book.min_age, store.summary.ignored_columns) == (
        1931,
        "0140328726",
        8,
        ["shelf mark"],
    )


def test_ages_by_genre_fill_only_gaps_and_unread_ones_are_reported(lite):
    lite.load(
        "books", "id,genre,age\n1,Picture Book,\n2,Picture Book,9+\n3,Crime,Aug-12\n", age_by=["picture-book=2-6"]
    )
    assert [(book.min_age, book.max_age) for book in lite.books().values()] == [(2, 6), (9, None), (None, None)]
    assert all(text in "\n".join(lite.summary.lines()) for text in ("'Aug-12' on line 4", "(66%)"))
    assert lite.load("books", "id,genre\n2,Picture Book\n", age_by=["picture-book=2-6"]) == (0, 0, 1)


@pytest.mark.parametrize(
    ("kind", "content", "remedy"),
    [
        ("books", "id,item_id,title\n1,2,x\n", "--column book_id="),
        ("books", 'book_id,title\n1,"open\n2,x\n', "line 2"),
        ("books", "book_id,title\n1,Hello, World\n2,x\n3,y\n", "line 2: it has more"),
        ("books", "book_id,title\n1,a\n1,b\n", "also on line 2"),
        ("books", "", "empty"),
        ("books", gzip.compress(CLEAN.encode())[:-9], "cut short"),
        ("interactions", "1,2,3\n", "--columns"),
        ("interactions", "user_id,book_id,rating\na,1,3\na,2,8\n", "line 3: rating '8'.*--scale"),
        ("interactions", "user_id,book_id,date\na,1,01/02/2024\n", "--dates"),
        ("interactions", "user_id,book_id,date\na,1,2999-01-01\n", "future"),
        ("interactions", "user_id,book_id,date\na,1,0001-01-01T00:00:00+01:00\n", "before the year 1000"),
        ("interactions", "user_id,book_id,date\na,1,March 2024\n", "can't be read"),
        ("interactions", "user_id,book_id,kind,rating\na,1,want,3\n", "can't have a rating"),
        ("interactions", "user_id,book_id\n1.23457E+13,1\n", "rounded"),
        ("graph", "head,relation,tail\n1,about,dragons\n", "book:ID"),
    ],
)
def test_what_cannot_be_known_is_named_and_nothing_is_stored(lite, kind, content, remedy):
    with pytest.raises(InvalidError, match=remedy):
        lite.load(kind, content)
    assert lite.books() == {}


def test_dates_scales_and_headerless_files(lite):
    spellings = [
        "2024-03-14 15:00",
        "14/03/2024 3:00 PM",
        "14.3.24 15:00:00",
        "14 Mar 2024 16:00+01:00",
        "March 14, 2024 15:00",
        "1710428400",
        "45365,625",
    ]
    lite.load(
        "interactions",
        "".join(f"a;{book};{text};{book * 3 / 2}\n".replace(".5\n", ",5\n") for book, text in enumerate(spellings)),
        columns="user_id,book_id,date,score",
        scale="1-10",
    )
    history = lite.history("a")
    assert {clock.to_datetime(entry.happened_at).isoformat() for entry in history.values()} == {
        "2024-03-14T15:00:00+00:00"
    }
    assert [history[book].rating for book in "016"] == [
        None,
        pytest.approx(1.2222, abs=1e-4),
        pytest.approx(4.5556, abs=1e-4),
    ]


def test_isbns_are_judged_by_the_column_and_an_exact_id_wins(lite):
    lite.load("books", "book_id,isbn\n" + "".join(f"b{n},{isbn}\n" for n, isbn in enumerate(ISBNS)) + "60973129,\n")
    lite.load("interactions", "user_id,book_id\n" + "".join(f"a,{isbn.lstrip('0')}\n" for isbn in ISBNS))
    assert set(lite.history("a")) == {"b0", "60973129", "b2", "b3", "b4", "b5"}
    numbers = "user_id,book_id\n" + "".join(f"b,{number}\n" for number in range(2005010, 2005030))
    with pytest.raises(InvalidError, match="--force"):
        lite.load("interactions", numbers)
    lite.load("interactions", numbers, force=True)
    assert "2005018" in lite.history("b")


@pytest.mark.parametrize("heading", ["book_id", "ISBN"])
def test_loans_that_come_before_their_books_join_them(lite, heading):
    spelt = [f"{isbn[0]}-{isbn[1:]}" for isbn in ISBNS[:3]] + [isbn.lstrip("0") for isbn in ISBNS[3:]]
    lite.load("interactions", f"user_id,{heading}\n" + "".join(f"a,{text}\n" for text in spelt))
    lite.load("books", f"{heading}\n" + "\n".join(spelt))
    assert lite.history("a").keys() == lite.books().keys()


def test_a_second_import_and_a_dry_run_change_nothing(store):
    def change():
        with store.database.read() as connection:
            return read_state(connection).change

    event = st.tuples(
        st.sampled_from("ab"),
        st.sampled_from("12"),
        st.sampled_from([",", "3,", "5,", ",want", ",view"]),
        st.sampled_from(["", "2024-01-01", "2024-02-01"]),
    )

    @given(st.lists(event, min_size=1, max_size=8))
    def check(rows):
        content, before = "user_id,book_id,rating,kind,timestamp\n" + "\n".join(map(",".join, rows)), change()
        expected = store.load("interactions", content, dry_run=True)
        assert change() == before
        assert store.load("interactions", content) == expected
        after = change()
        assert (store.load("interactions", content), change()) == ((0, 0, len(rows)), after)

    check()


def test_an_undated_row_never_overwrites_a_dated_one(store):
    store.load("interactions", "user_id,book_id,rating,timestamp\na,1,5,2024-02-01\na,1,2,2024-01-01\nb,1,3,\n")
    assert store.load("interactions", "user_id,book_id,rating\na,1,1\nb,1,1\n") == (0, 1, 1)
    assert [store.history(user)["1"].rating for user in "ab"] == [5, 1]


def test_triples_join_the_graph(store):
    store.load("books", "book_id\n1\n2\n3\n")
    assert store.load(
        "graph", "head,relation,tail\nbook:1,about,dragons\ndragons,in,book:2\nbook:3,sequel of,book:1\n"
    ) == (3, 0, 0)
    graph = take_snapshot(store.database).library.graph
    assert sorted(graph.books[graph.entities == entity].tolist() for entity in range(graph.entity_count)) == [
        [0, 1],
        [0, 2],
    ]


def test_a_sync_follows_the_feed_and_leaves_the_operators_and_the_apps_work(store, empty, connect):
    def feed(header, row, count):
        return header + "".join(row.format(number) for number in range(count))

    client = connect(empty)
    store.load("books", feed("book_id\n", "{}\n", 20))
    store.load("interactions", feed("user_id,book_id\n", "a,{}\n", 20))
    client.patch("/books/0", json={"hidden": True})
    post(client, "a", "19", kind="view")
    for kind, header, row in (("books", "book_id\n", "{}\n"), ("interactions", "user_id,book_id\n", "a,{}\n")):
        with pytest.raises(InvalidError, match="--force"):
            store.load(kind, feed(header, row, 9), sync=True)
        store.load(kind, feed(header, row, 18), sync=True)
    assert [name for name, book in store.books().items() if book.hidden] == ["0", "18", "19"]
    assert set(map(str, range(20))) - set(store.history("a")) == {"18"}
    store.load("books", feed("book_id\n", "{}\n", 20), sync=True)
    assert [name for name, book in store.books().items() if book.hidden] == ["0"]


def test_anonymous_loans_count_for_popularity_only(plain, write, connect):
    loans = write("patron,item_id\n" + "nobody,hit\n" * 5 + "a,one\nb,one\nb,two\n")
    for options in ([], ["--anonymous", "nobody"], []):
        plain.run("import", "interactions", loans, *options)
    plain.run("train")
    client = connect(plain)
    assert recommended(client, "nobody") == ids(get(client, "/books/top")) == ["hit", "one", "two"]
    post(client, "nobody", "two")
    assert get(client, "/users/nobody/interactions")["items"] == []
    plain.run("import", "interactions", loans, "--not-anonymous", "nobody")
    assert ids(get(client, "/users/nobody/interactions")) == ["hit"]


def marc_record(*fields, audience=" "):
    record = pymarc.Record(leader="00000nam a2200000 a 4500")
    record.add_field(
        pymarc.Field("001", data="rec1"), pymarc.Field("008", data=f"990101s1988{'':11}{audience}{'':12}eng  ")
    )
    for tag, indicator, subfields in fields:
        record.add_field(
            pymarc.Field(tag, pymarc.Indicators(indicator, " "), [pymarc.Subfield(*pair) for pair in subfields.items()])
        )
    return record


@pytest.mark.parametrize(
    ("indicator", "audience", "ages"),
    [("1", "j", (3, 6)), ("2", "a", (8, 12)), ("0", "c", (9, 13)), ("0", "j", (None, None))],
)
@pytest.mark.parametrize("save", [pymarc.Record.as_marc, lambda record: pymarc.record_to_xml(record, namespace=True)])
def test_marc_records(lite, indicator, audience, ages, save):
    record = marc_record(
        ("020", " ", {"a": "0140328726 (pbk.) :"}),
        ("020", " ", {"a": "9780439023481"}),
        ("100", "1", {"a": "Le Guin, Ursula K.,", "d": "1929-2018."}),
        ("245", "1", {"a": "Catwings :", "b": "a tale /"}),
        ("490", "0", {"a": "Catwings ;", "v": "bk. 2"}),
        ("521", indicator, {"a": "003-006."}),
        ("650", " ", {"a": "Cats, Winged."}),
        ("907", " ", {"a": ".b12"}),
        audience=audience,
    )
    lite.load("books", save(record), marc_id="907a")
    book = lite.books()[".b12"]
    assert (book.title, book.authors, book.genres) == ("Catwings: a tale", ("Ursula K. Le Guin",), ("Cats, Winged",))
    assert (book.series, book.series_position, book.year, book.isbns) == (
        "Catwings",
        2,
        1988,
        ("0140328726", "9780439023481"),
    )
    assert (book.min_age, book.max_age) == ages


def test_the_command_takes_a_pipe_and_sets_bad_rows_aside(plain, write, tmp_path):
    with write("user_id,book_id,rating\na,1,3\n=cmd(),2,9\n").open() as pipe:
        printed = plain.run("import", "interactions", "-", "--skip-bad-rows", tmp_path / "bad.csv", stdin=pipe)
    assert "1 added, 0 updated, 0 unchanged, 1 refused" in printed
    assert (tmp_path / "bad.csv").read_text().splitlines()[1].endswith(",'=cmd(),2,9")
    assert "nowhere.csv" in plain.run("import", "books", "nowhere.csv", status=1)


def test_an_upload_runs_as_a_job_and_is_then_forgotten(empty, database):
    with empty.serve() as client:
        good, bad = (
            client.post(f"/admin/imports/{kind}", content=FORMS["workbook"]).json()["job_id"]
            for kind in ("books", "graph")
        )
        assert finished_job(client, good)["result"]["added"] == 2
        assert "--column" in finished_job(client, bad)["error"]
    with database.read() as connection:
        assert connection.execute(sa.select(schema.uploads)).all() == []


def test_a_killed_import_is_finished_by_the_same_command(empty, write, store):
    path = write("user_id,book_id\n" + "".join(f"u{row // 50},b{row % 50}\n" for row in range(300_000)))
    with empty.start("import", "interactions", path, stderr=subprocess.DEVNULL) as process:
        eventually(lambda: store.history("u0"), 60)
        process.send_signal(signal.SIGKILL)
    with store.database.write() as connection:
        # Spares the test the wait for the dead job's lease.
        connection.execute(sa.update(schema.jobs).values(alive_at=0))
    empty.run("import", "interactions", path)
    assert len(take_snapshot(store.database).library.interactions) == 300_000


@pytest.mark.parametrize("stop", ["cancel", "interrupt"])
def test_an_import_that_is_stopped_says_what_it_kept(plain, write, lite, stop):
    path = write("user_id,book_id\n" + "".join(f"u{row // 50},b{row % 50}\n" for row in range(600_000)))
    with plain.start("import", "interactions", path, stderr=subprocess.PIPE) as process:
        eventually(lambda: lite.history("u0"), 60)
        with lite.database.write() as connection:
            jobs.cancel(connection, jobs.unfinished(connection)[0].job_id) if stop == "cancel" else process.terminate()
        printed = process.stderr.read()
    with lite.database.read() as connection:
        kept, (job,) = counts.take(connection, None).interactions, jobs.newest_first(connection, 1)
    assert 0 < kept < 600_000
    assert f"kept: {kept:,} rows added" in job.error
    assert job.error in printed
