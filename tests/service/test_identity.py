"""Who and what a book is: people, series and editions, however a file spells them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairshelf.domain.people import author_keys, person_key
from fairshelf.domain.series import Volume, series_key, volumes_in_name, volumes_in_title
from fairshelf.domain.text import language_code
from fairshelf.domain.titles import work_title
from fairshelf.imports.names import NameSplitter
from tests.support.calls import get, ids, refusal


@pytest.mark.parametrize(
    ("key", "spellings", "other"),
    [
        (
            person_key,
            ["J.K. Rowling", "JK Rowling", "j. k.  rowling", "Rowling, J. K., 1965-", "Rowling J.K."],
            "K. Rowling",
        ),
        (person_key, ["Paul Hart, Jr.", "Paul Hart Jr", "Hart, Paul, Jr., 1929-1968"], "Paul Hart"),
        (person_key, ["Honoré de Balzac", "Balzac, Honore de (1799-1850)"], "Honoré Daumier"),
        (person_key, ["Studio 101", "studio 101"], "Studio 102"),
        (series_key, ["The Wick Papers", "wick papers", "Wick Papers, The", "Wick Papers (R) Series"], "Wick"),
        (language_code, ["de", "ger", "deu", "de-CH", "German", "Deutsch"], "Dutch"),
        (
            work_title,
            ["The Salt & Smoke", "Salt and Smoke: A Novel", "Salt and Smoke (Elm Classics, #12)"],
            "Salt and Smoke: The Siege",
        ),
        (work_title, ["C++ Sums", "C++ sums"], "C# Sums"),
        (work_title, ["Sums (Grade 1)", "SUMS (grade 1) [paperback]"], "Sums (Grade 2)"),
    ],
)
def test_spellings_of_one_name_agree(key, spellings, other):
    assert len(set(map(key, spellings))) == 1
    assert key(other) != key(spellings[0])


def test_each_cell_of_names_is_read_by_its_own_form():
    cells = {
        "Paul Hart, Jr.": 1,
        "García Soler, Ana": 1,
        "Le Brun, Odile K.": 1,
        "Venn, Mara": 1,
        "Rowling, J. K., 1965-": 1,
        "Simon & Schuster": 1,
        "Mara Venn, Ivo Pratt": 2,
        "Homer, Robert Fagles (Translator)": 2,
        "Mara Venn with Ivo Pratt": 2,
        "Venn, Mara & Pratt, Ivo": 2,
        "A. B. Corwin, Jo Kemp and Ivo Pratt": 3,
    }
    splitter = NameSplitter(cells)
    assert {cell: len(splitter.split(cell)) for cell in cells} == cells
    assert len(NameSplitter(["Mara Venn, Ivo Pratt", "Jo Kemp, Ada Lund"]).split("Homer, Robert Fagles")) == 2
    assert author_keys(("Mara Venn", "Reed, Tom, narrator.", "Translated by Ada Lund", "Young, Ed")) == (
        "maravenn",
        "edyoung",
    )


@pytest.mark.parametrize(
    ("title", "volumes"),
    [
        ("Cold Post (Agent Vale, #7; Border Trilogy, #3)", ["Agent Vale #7", "Border Trilogy #3"]),
        ("Frost Box Set (Frost, #1-3)", ["Frost #1-3"]),
        ("Frost Paperback Box Set (Books 1-7)", ["Frost #1-7"]),
        ("Fetch (Frights Book 2)", ["Frights #2"]),
        ("Fetch: Gift Edition (Frights, Book 2) (2)", ["Frights #2"]),
        ("Naruto, Vol. 03: Dreams", ["Naruto #3"]),
        ("Naruto. 3, Dreams", ["Naruto #3"]),
        ("Naruto (3-in-1 Edition), Vol. 2: Includes vols. 4, 5 & 6", ["Naruto #4-6"]),
        ("Seuls / tome IV", ["Seuls #4"]),
        ("March: Book One", ["March #1"]),
        ("The Jungle Book 2", []),
        ("Fahrenheit 451", []),
        ("Poems (Penguin, 1998)", []),
        ("Private #1 Suspect", []),
    ],
)
def test_series_are_found_in_titles(title, volumes):
    assert list(map(str, volumes_in_title(title))) == volumes


@given(st.text("ab :,.&'", min_size=1).map(lambda text: f"S{text}s"), st.integers(0, 400), st.integers(0, 9))
def test_a_volume_reads_back_as_it_is_written(name, halves, more):
    volume = Volume(name, halves / 2, halves / 2 + more if more else None)
    assert volumes_in_name(str(volume)) == [volume]


@pytest.fixture
def faults(shared, plain, connect):
    """Imports some of the shared faulty files, and gives a client."""

    def load(*names):
        for name in names:
            plain.run("import", "books", shared / "faults" / name)
        return connect(plain)

    return load


def fields(client, book_id, *names):
    book = get(client, f"/books/{book_id}")
    return [book[name] for name in names]


def test_people_series_and_languages_in_the_files_that_went_wrong(faults):
    client = faults(
        *("marc-roles.xml", "marc-245n-700.xml", "author-commas.csv", "author-spellings.csv", "author-inverted.csv"),
        *(
            "calibre.csv",
            "librarything.tsv",
            "languages.csv",
            "series-range.csv",
            "series-two.csv",
            "series-variants.csv",
        ),
    )
    for book_id, author in (("r1", "Mara Venn"), ("r2", "Ivo Pratt"), ("r3", "Ren Okada"), ("r4", "Jo Kemp")):
        assert fields(client, book_id, "authors") == [[author]]
    assert fields(client, "n3", "title", "authors", "series", "series_position") == [
        "Naruto, Vol. 3",
        ["Masashi Kishimoto"],
        "Naruto",
        3,
    ]
    assert get(client, "/admin/duplicates")["items"] == []
    assert [len(*fields(client, f"c{number}", "authors")) for number in range(1, 5)] == [1] * 4
    assert len(ids(get(client, "/books", author="Corwin, AB"))) == 4
    assert len(ids(get(client, "/books", author="A B Corwin", max_per_author=1))) == 1
    assert fields(client, "9001", "authors", "year", "language", "description", "series_position") == [
        ["Mara Venn", "Ivo Pratt"],
        2019,
        "eng",
        "Two thieves.",
        None,
    ]
    assert fields(client, "7001", "isbn", "authors", "year", "language") == [
        "0000000515",
        ["Marchand, Zoé"],
        1979,
        "French",
    ]
    assert set(ids(get(client, "/books", language="de"))) == {"l1", "l2", "l3", "l4", "9002"}
    assert fields(client, "o13", "series_position", "series_end") == [1, 3]
    assert (
        ids(get(client, "/books", series="Agent Vale")) == ids(get(client, "/books", series="border trilogy")) == ["m1"]
    )
    assert ids(get(client, "/books", series="Wick Papers", next_in_series=True)) == ["w1"]


def test_shelves_and_a_circulation_log(faults, shared, plain):
    client = faults("shelf-catalogue.csv")

    def history(user):
        return {
            (each["book_id"], each["kind"], each["rating"])
            for each in get(client, f"/users/{user}/interactions")["items"]
        }

    for name, expected in {
        "bookwyrm": {("s8", "read", 4.5), ("s9", "dismiss", None)},
        "partial-dates": {("s8", "read", 4), ("s9", "read", 4.5), ("s3", "read", 3)},
        "subtitle": {("s6", "read", 4)},
    }.items():
        client.post(
            f"/users/{name}/shelf", content=(shared / f"faults/shelf-{name}.csv").read_bytes()
        ).raise_for_status()
        assert history(name) == expected
    plain.run("import", "interactions", shared / "faults/koha-statistics.csv", "--column", "kind=type")
    assert get(client, "/users/501/interactions")["items"][0]["timestamp"].startswith("2024-03-15")
    assert history("502") == {("s2", "read", None)}


def test_roles_are_sorted_and_a_book_keeps_its_made_id_when_its_authors_are_respelt(plain, connect, write):
    plain.run("import", "books", write('title,authors\nGlass Hill,"Mara Venn|Tom Reed|Jo Kemp"\n'))
    again = write('title,authors\nGlass Hill,"Venn, Mara|Tom Reed (Narrator)|Jo Kemp (Illustrator)"\n')
    assert "0 added, 1 updated" in plain.run("import", "books", again)
    client = connect(plain)
    (book_id,) = ids(get(client, "/books", q="kemp"))
    assert fields(client, book_id, "authors", "illustrators") == [["Venn, Mara"], ["Jo Kemp"]]


def test_sure_editions_merge_in_bulk_and_that_can_be_undone(empty, connect):
    client = connect(empty)
    books = [
        {"book_id": f"{work}{form}", "title": title.format(work), "authors": [author]}
        for work in "abcde"
        for form, title, author in ((1, "The Tale of {}", "Mara Venn"), (2, "Tale of {}: A Novel", "Venn, Mara"))
    ]
    books[7]["hidden"], books[8]["min_age"], books[9]["min_age"] = True, 7, 14
    client.put("/books", json=[*books, {"book_id": "x", "title": "Another Name", "authors": ["Mara Venn"]}])
    client.post("/books/a2/merge", json={"editions": ["x"]})

    def works():
        return {book["book_id"]: get(client, f"/books/{book['book_id']}")["editions"] for book in books}

    before, first = works(), get(client, "/admin/duplicates", n=3)
    rest = get(client, "/admin/duplicates", n=3, cursor=first["next_cursor"])
    assert [group["doubt"] is None for group in first["items"] + rest["items"]] == [True, True, True, False, False]
    assert rest["next_cursor"] is None
    assert "would be merged: 3" in empty.run("duplicates", "merge", "--dry-run")
    assert works() == before
    merged = client.post("/admin/duplicates/merge").json()
    assert (len(merged["items"]), merged["doubtful"], works()["a2"]) == (3, 2, ["a1", "a2", "x"])
    assert client.post("/admin/duplicates/undo").json() == {"editions": 4}
    assert works() == before
    assert "no bulk merge" in refusal(client.post("/admin/duplicates/undo"), 409)


def test_a_shelf_finds_an_anonymous_book_and_never_a_different_one_with_its_title(plain, connect):
    client = connect(plain)
    books = [("Beowulf", "Anonymous"), ("Walks (Spain)", "Jo Kemp"), ("Salt", "Jo Kemp")]
    client.put("/books", json=[{"book_id": title, "title": title, "authors": [author]} for title, author in books])
    rows = ["Beowulf,Anonymous", "Walks (France),Jo Kemp", "Salt (Graphic Novel),Jo Kemp"]
    client.post("/users/u/shelf", content="Title,Author,Exclusive Shelf\n" + "".join(f"{row},read\n" for row in rows))
    assert ids(get(client, "/users/u/interactions")) == ids(get(client, "/books", author="anonymous")) == ["Beowulf"]
