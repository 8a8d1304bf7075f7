"""Ages from every kind of source. The files in tests/faults are made up, each after a kind of fault."""

from pathlib import Path

import pymarc
import pytest

from fairshelf.common.errors import InvalidError
from fairshelf.domain.provenance import least_age
from fairshelf.imports.books.age_text import read_ages

FAULTS = Path(__file__).parents[1] / "faults"


@pytest.fixture
def load(lite):
    def load_file(name, **options):
        lite.load("books", (FAULTS / name).read_bytes() if "\n" not in name else name, **options)
        return {book_id: book.min_age for book_id, book in lite.books().items() if not book.hidden}

    return load_file


def report(store):
    return "\n".join(store.summary.lines())


SPELLINGS = {
    (8, 12): [
        "8-12",
        "8 to 12 years",
        "Ages: 8 - 12 years",
        "An advert.Ages: 8 - 12 years",
        "008-012.",
        "Middle grade",
    ],
    (9, None): ["9+", "9 & up", "Ages 9 and up", "For ages 9+", "8.5+", "9+; Lexile 520L"],
    (2, 9): ["Age 2\u20139"],
    (1, None): ["Ages: 1 year and up"],
    (3, 5): ["3 - 5 Years, from customers", "2 1/2 - 5"],
    (3, 8): ["PreS-Gr 2"],
    (7, 11): ["KS2"],
    (0, 1): ["0-18 months"],
    (8, 11): ["Grades 3-5", "Gr. 3-5", "3rd-5th grade"],
    (5, 8): ["Grade K-2", "K-2"],
    (0, 3): ["6 months - 3 years"],
    (0, 5): ["up to 5"],
    (13, None): ["Teen", "YA", "Young Adult", "PG-13", "Teen 10+", "Rated T for Teen", "Children / Young Adult"],
    (16, None): [
        "16+. Grade level 3",
        "Older Teen",
        "PEGI 16",
        ">16",
        "ab 16 Jahren",
        "Not suitable for under 16s",
        "Mature 16+",
        "8+ | 16+",
    ],
    (18, None): [
        "Adult",
        "18+ only",
        "Adult (18+)",
        "R18",
        "18+ graphic",
        "Adult 8+",
        "Adult, reading age 8",
        "Mature content. Ages: 8+",
    ],
    (None, None): [
        "Aug-12",
        "12-8",
        "320 pages",
        "45512",
        "01",
        "Under 18",
        "8+, with violence",
        "Not for kids. Ages: 8+",
    ],
}


@pytest.mark.parametrize(("text", "ages"), [(text, ages) for ages, texts in SPELLINGS.items() for text in texts])
def test_ages_are_read_or_unknown(text, ages):
    read, _ = read_ages(text)
    assert (read.min_age, read.high) == ages


def test_words_ratings_codes_and_reading_levels(load, lite):
    assert list(load("age-words.csv", age_by=["comics=6-12"]).values()) == [18, 18, 18, 13, 18, 16, 6]
    assert "--age-by comics=6-12 gave ages to 1 books" in report(lite)
    assert list(load("age-ratings.csv").values())[-6:] == [13, 15, 10, 18, 15, 17]
    assert list(load("audience-onix.csv").values())[-3:] == [18, 13, 18]
    assert (load("reading-level.csv")["r1"], load("reading-age.csv")["r2"]) == (14, 18)
    ages = load("book_id,title,Reading age,Grade level\nr2,Adult quick read,8,\nnew,A,4 - 8 years,\nlevel,B,,4.7\n")
    assert [ages[book] for book in ("r2", "new", "level")] == [18, 4, None]


def test_unread_text_is_reported_and_keeps_what_was_understood(load, lite):
    content = "book_id,title,genres,min_age,Audience\na,A,comics,,See note\nb,B,comics,14,See note\n"
    assert load(content, age_by=["comics=6-12"]) == {"a": None, "b": None}
    assert "'See note' on line 2" in report(lite)
    assert least_age(lite.books()["b"]) == 14


@pytest.mark.parametrize(
    ("headings", "values", "age"),
    [
        ("Interest Level,IL", "LG,UG", 14),
        ("Ages,Age,Age", "5,6,18", 18),
        ("min_age,Minimum Age", "5,18", 18),
        ("Age range,Who is its audience", "8,Adult", 18),
        ("Age range,Age of stock", "8,2", 8),
        ("Age range,Grade level,Content rating,Audience", "3-5,M,G,04", 3),
    ],
)
def test_every_column_that_speaks_of_ages_is_heard(load, headings, values, age):
    assert load(f"book_id,title,{headings}\na,A,{values}\n") == {"a": age}


def test_a_book_under_another_name_keeps_what_is_known_of_it(load, lite):
    load("book_id,title,isbn,Age\nxf,Xf,9780262033848,6\n")
    assert load("isbn,Age\n9780262033848,18\n") == {"xf": 18}
    assert load("book_id,title,isbn,Age\ncopy,Xf,0262033844,6\n") == {"xf": 18, "copy": 18}
    assert "look like books in the store" in report(lite)
    load("book_id,title,genres,Age\nx4,Four,comics,18\n")
    assert load("book_id,title,genres,Audience\nx4,Four,comics,Juvenile\n", age_by=["comics=6-12"])["x4"] == 18


@pytest.mark.parametrize(
    ("tag", "indicator", "code", "text"),
    [("520", "4", "a", "Explicit sex; for adults"), ("500", " ", "a", "For mature readers."), ("385", " ", "b", "adu")],
)
def test_a_warning_in_another_marc_field_is_heeded(lite, tag, indicator, code, text):
    fields = [pymarc.Field("001", data="a"), pymarc.Field("008", data=f"{'c':>23}")]
    fields.append(pymarc.Field(tag, pymarc.Indicators(indicator, " "), [pymarc.Subfield(code, text)]))
    lite.load("books", pymarc.Record(leader="00000nam a2200000 a 4500", fields=fields).as_marc())
    assert lite.books()["a"].min_age == 18


def test_rules_apply_in_the_order_given(load, lite):
    content = "book_id,title,genres\nweb,Charlotte's Web,young-adult|childrens\nhate,The Hate U Give,young-adult\n"
    assert load(content, age_by=["childrens=6-12", "young-adult=13-18", "poetry=9+"]) == {"web": 6, "hate": 13}
    assert [line.split()[-2] for line in lite.summary.lines() if line.startswith("--age-by")] == ["1", "1", "0"]


def test_marc_notes(load, lite):
    ages = load("marc-521.xml", age_by=["graphic novels=8-12"])
    assert list(ages.values()) == [14, 18, 16, 18, 18, 18, 16, 13, 8, 5, None, None, 12, 18, 18]
    assert lite.books()["reading-age"].max_age == 18


def test_a_list_of_ages_outlives_the_feed_and_deleted_records_are_hidden(load, lite):
    load("marc-feed.xml")
    load("marc-feed-ages.csv")
    assert load("marc-feed.xml", age_by=["graphic novels=8-12"]) == {"m1": 18, "m2": 18, "m3": 7}
    assert load("book_id,title,ages\nm2,Uncoded comic,8+\n")["m2"] == 18
    assert "keep an older age" in report(lite)
    assert list(load("marc-deleted.xml")) == ["m1", "m2"]
    assert lite.books()["m3"].title == "Juvenile"
    assert list(load("marc-holdings.xml")) == ["m1", "m2", "b1"]
    assert "holdings or authorities (1)" in report(lite)


def test_every_book_that_would_reach_younger_children_is_named(load, lite):
    load("book_id,title,min_age,hidden\na,A,12,\nb,B,,\nc,C,18,\nd,D,5,true\ne,E,5,\n")
    content = "book_id,title,min_age,hidden\na,A,8,\nb,B,9,\nc,C,,\nd,D,5,false\ne,E,9,\nf,F,3,\n"
    for dry_run in (True, False):
        load(content, dry_run=dry_run)
        assert [book["book_id"] for book in lite.summary.as_json()["younger"]] == ["a", "b", "c", "d"]
        assert "'a', 'A': was from age 12, now from age 8" in report(lite)


def test_different_books_under_one_isbn_stay_apart(load, lite):
    for name in ("placeholder-isbn.csv", "shared-isbn.csv", "isbn,title\n9780140328721,Lolita\n") * 2:
        load(name)
    assert {book.title: book.min_age for book in lite.books().values()} == {
        "An adult novel": None,
        "A board book": 1,
        "Fantastic Mr Fox": 7,
        "The Long Valley vol. 1": None,
        "The Long Valley vol. 2": None,
        "Lolita": None,
    }
    assert len(lite.books()) == 6
    assert lite.load("books", "isbn,title\n9780140328721,Fantastic Mr. Fox (Puffin)\n") == (0, 1, 0)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("loans-as-books.csv", "looks like loans"),
        ("id,Name,Age,Date of birth\nk1,First Reader,9,2017-01-01\n", "a list of people"),
        ("id,Name,Age\nk1,Ada,9\nk2,Bo,9\nk4,Cy,8\n", "quite different titles"),
        ("id,name,age\nk4,Tommy Smith,7\n", "quite different titles"),
        ("mixed-utf8.csv", "line 302 is not"),
    ],
)
def test_a_file_of_another_kind_changes_nothing(load, lite, content, cause):
    load("age-ratings.csv")
    before = lite.books()
    with pytest.raises(InvalidError, match=cause):
        load(content)
    assert lite.books() == before


def test_marc_as_other_programs_save_it(load, lite):
    assert len(load("marc-trailing-newline.mrc")) == 1
    load("marc-utf8-leader-blank.mrc", encoding="utf-8")
    assert lite.books()["u1"].title == "Les misérables"
