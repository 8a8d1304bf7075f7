"""Lists as a librarian would arrange them."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairshelf.domain.records import Book
from fairshelf.serving.catalogue.catalogue import Catalogue
from fairshelf.serving.lists.arrangement import Arranger, Rules
from fairshelf.serving.lists.holdings import Holdings
from fairshelf_model.library import Interactions, Kind
from fairshelf_model.recommender.scorer import best_allowed
from tests.support.calls import get, ids, post, recommended
from tests.support.store import on_sqlite


def catalogue_of(books):
    return Catalogue().updated([Book(key, name, 0, key, 0, **each) for key, (name, each) in enumerate(books.items())])


def volume(series, position, author="Ada Lund", **more):
    return {
        "title": f"{series} tale {position}",
        "authors": (author,),
        "series": series,
        "series_position": position,
        **more,
    }


SHELF = catalogue_of(
    {f"f{position}": volume("Frost", position) for position in (0.5, 1, 2, 2.5, 3, 4, 5)}
    | {"box": volume("The Frost", 1, series_end=3) | {"title": "Frost Box"}}
    | {"comic": volume("Frost", 1) | {"title": "Frost tale 1: The Graphic Novel"}}
    | {"set": {"title": "The Complete Frost", "authors": ("Lund, Ada",)}}
    | {f"g{position}": volume("Frost", position, "Ivo Pratt") for position in (1, 2)}
    | {f"p{position}": volume("Pups", position, "Jo Kemp", min_age=2) for position in (1, 2, 3)}
    | {"tie_in": {"title": "Frost tale 2: Film Edition", "authors": ("Ada Lund",)}}
    | {place: {"title": f"Walks ({place})", "authors": ("Tom Reed",)} for place in ("France", "Spain")}
    | {"drawn": {"title": "The Salt (Graphic Novel)", "authors": ("Mara Venn",)}}
    | {"late": volume("Lost", 7, "Ren Okada")}
    | {"salt": {"title": "The Salt", "authors": ("Mara Venn",)}}
    | {"salt2": {"title": "Salt: A Novel", "authors": ("Venn, Mara",)}}
    | {f"x{number}": {"title": f"Tale {number}", "authors": (f"Writer {number}",)} for number in range(12)}
)


def arranged(catalogue, ranked, read=(), size=9, barred=()):
    """The page, if the model puts `ranked` first and then the rest from the end of the catalogue."""
    scores, allowed = np.arange(len(catalogue.books), dtype=float), catalogue.listed.copy()
    scores[[catalogue.rows[name] for name in ranked]] = 1000 - np.arange(len(ranked))
    allowed[[catalogue.rows[name] for name in (*read, *barred)]] = False
    books, blank = np.array([catalogue.rows[name] for name in read], np.int32), np.zeros(len(read))
    history = Interactions(0 * books, books, blank, np.full(len(read), Kind.READ, np.int8), blank, blank)
    arranger = Arranger(catalogue, allowed, Holdings(catalogue, history, []), Rules(), size, None)
    arranger.fill(lambda among, count: best_allowed(scores, among, count), allowed)
    ranking = arranger.ranking()
    assert (np.diff(ranking.scores) <= 0).all()
    return [catalogue.books[work].book_id for work in ranking.books]


@pytest.mark.parametrize(
    ("read", "ranked", "expected"),
    [
        ("", "f4 box comic f2", "f1"),
        ("f1", "comic f5 f4 f3 box set", "f2 f3"),
        ("f1 f2", "f4", "f3 f4"),
        ("f1 f4", "f5", "f2 f5"),
        ("f1 f2 f3", "box set comic", "f4"),
        ("box", "f1 f2 f2.5 f5", "f4 f5"),
        ("f1", "g2", "g1"),
        ("", "p3 p2 late", "p3 p2 late"),
        ("", "salt2 salt", "salt2"),
        ("salt", "salt2 drawn", ""),
        ("", "drawn", "salt"),
        ("drawn", "salt", "salt"),
        ("", "tie_in", "f1"),
        ("f1 tie_in", "f2 f5", "f3 f4"),
        ("France", "Spain", "Spain"),
    ],
)
def test_series_editions_and_sets(read, ranked, expected):
    page = arranged(SHELF, ranked.split(), read.split())
    assert [name for name in page if not name.startswith("x")] == expected.split()


def test_a_sequel_whose_opening_is_filtered_out_waits_until_the_end():
    assert arranged(SHELF, ["g2"], barred=["g1"], size=100).index("g2") > 12


@given(st.data(), st.integers(1, 30))
def test_a_page_is_full_allowed_and_as_varied_as_the_catalogue_lets_it_be(data, size):
    kinds = data.draw(st.lists(st.tuples(st.integers(0, 9), st.booleans()), min_size=1, max_size=70))
    books = {
        f"b{key}": volume(f"S{author}", key + 1, f"Writer {author}") | ({} if in_series else {"series": None})
        for key, (author, in_series) in enumerate(kinds)
    }
    read, barred = (data.draw(st.sets(st.sampled_from(list(books)), max_size=8)) for _ in range(2))
    page, open_ = (
        arranged(catalogue_of(books), data.draw(st.permutations(list(books))), read, size, barred),
        books.keys() - read - barred,
    )
    assert len(page) == len(set(page) & open_) == min(size, len(open_))
    share, alone = (
        max(round(size / 3), 1),
        Counter(books[name]["authors"] for name in open_ if not books[name]["series"]),
    )
    if sum(min(count, share) for count in alone.values()) >= size:
        assert max(Counter(books[name]["authors"] for name in page).values()) <= share


@on_sqlite
def test_lists_are_arranged_unless_told_not_to_be(client):
    potter = ids(get(client, "/books", series="harry potter", n=7))
    assert [get(client, f"/books/{name}")["series_position"] for name in potter] == [1, 2, 3, 4, 5, 6, 7]
    post(client, "ada", potter[0], "matilda", rating=5)
    for page in (recommended(client, "ada"), ids(get(client, f"/books/{potter[0]}/similar"))):
        assert [name for name in page if name in potter] == potter[1:3]
    assert [
        name for name in ids(get(client, f"/books/{potter[1]}/similar", next_in_series=True)) if name in potter
    ] == potter[2:3]

    def dahls(**params):
        return sum(
            item["authors"] == ["Roald Dahl"] for item in get(client, "/books/matilda/similar", **params)["items"]
        )

    assert dahls() == 3 < dahls(arrange=False)
    assert dahls(author="Dahl, Roald", n=5) == 5


@on_sqlite
def test_similar_books_are_near_in_age_and_their_reasons_name_no_reader(client):
    items = get(client, "/books/the-very-hungry-caterpillar/similar", n=20, explain=True)["items"]
    assert max(item["min_age"] for item in items) <= 4
    assert not any("your" in reason["text"] for item in items for reason in item["reasons"])


@on_sqlite
def test_top_lists_years_and_facets(client):
    client.put(
        "/books/hit",
        json={"title": "Hit", "year": 2026, "genres": ["Sea Tales"], "tags": ["North"], "language": "French"},
    )
    client.put("/books/reprint", json={"title": "Reprint", "year": 1850, "genres": ["sea-tales"]})
    for number in range(6):
        post(client, f"reader-{number}", "hit", rating=5)
    best = get(client, "/books/top")["items"]
    assert min(item["rating_count"] for item in best) >= 20
    assert best == sorted(best, key=lambda item: -item["debiased_rating"])
    assert ids(get(client, "/books/top", by="newest"))[0] == "hit"
    assert {item["year"] for item in get(client, "/books", min_year=1850, max_year=1865)["items"]} >= {1850, 1865}
    facets = get(client, "/facets", n=1000)
    assert {"name": "Sea Tales", "count": 2} in facets["genres"]
    assert (facets["tags"], facets["languages"][-1]) == ([{"name": "North", "count": 1}], {"name": "fr", "count": 1})
    for genre in get(client, "/facets", age=4, n=3)["genres"]:
        assert genre["count"] == len(ids(get(client, "/books", age=4, genre=genre["name"], n=100)))


def test_an_omnibus_of_books_that_were_only_offered_comes_last_and_is_not_lost():
    page = arranged(SHELF, ["box"], size=100)
    assert (page[0], "box" in page[-3:]) == ("f1", True)
    assert "box" not in arranged(SHELF, ["box"], read=["f2"], size=100)
