"""Corrections, and random histories of a catalogue, against what is known of each book."""

import random
import re
import time
from dataclasses import replace

import pymarc
import pytest

from fairshelf.serving.state.view import SECONDS_OF_TRUST
from tests.support.calls import get, ids, recommended, refusal
from tests.support.installation import ADMIN_KEY
from tests.support.store import on_sqlite

FEED = "book_id,title,min_age,max_age,hidden\na,Old title,8,12,false\nb,B,8,,false\n"
# Each text with the least age that it allows, and whether all of it can be understood.
TEXTS = {
    "3-6": (3, True),
    "8+": (8, True),
    "Teen": (13, True),
    "Adult. Reading age 8": (18, True),
    "9+, gory": (9, False),
}


def test_a_correction_outlives_the_feed_until_it_is_withdrawn(store, empty, connect):
    def book():
        answer = get(client, "/books/a")
        return answer["title"], answer["min_age"], answer["hidden"]

    client = connect(empty)
    store.load("books", FEED)
    changes = {"title": "New title", "min_age": 14, "max_age": None, "hidden": True}
    assert client.patch("/books/a", json=changes).json()["corrected"] == sorted(changes)
    assert store.load("books", FEED.replace("Old", "Newer"), sync=True)[0] == 0
    assert "keep a correction" in "".join(store.summary.lines())
    client.put("/books", json=[{"book_id": "a", "title": "Newer title", "min_age": 3, "hidden": False}])
    assert book() == ("New title", 14, True)
    store.load("books", FEED.replace("Old", "Newer").replace("8,12", "16,"))
    assert book() == ("New title", 16, True)
    store.load("books", FEED.replace("Old", "Newer"))
    client.delete("/books/a/corrections?field=title")
    assert book() == ("Newer title", 14, True)
    assert client.delete("/books/a/corrections").json()["corrected"] == []
    assert book() == ("Newer title", 8, False)


def test_an_old_form_saves_only_what_was_changed(lite, plain, connect):
    client = connect(plain)
    lite.load("books", FEED)
    client.service.live.follow_data()
    client.post("/console/login", data={"key": ADMIN_KEY})
    boxes = re.findall(r'<input (?:type="hidden" )?name="(\w+)" value="([^"]*)"', client.get("/console/book?id=a").text)
    client.patch("/books/a", json={"min_age": 12})
    assert client.post("/console/book", data=dict(boxes) | {"title": "Mended"}).status_code == 200
    assert get(client, "/books/a").items() >= {"title": "Mended", "min_age": 12}.items()
    assert "Someone else has changed" in client.post("/console/book", data=dict(boxes) | {"min_age": 9}).text
    assert get(client, "/books/a")["min_age"] == 12


@on_sqlite
def test_a_server_that_has_lost_the_store_makes_no_list_for_a_child(client):
    live = client.service.live
    with live._following:
        live.view = replace(live.view, checked_at=time.monotonic() - SECONDS_OF_TRUST - 1)
        for path in ("/recommend/reader-1", "/books/top", "/books/holes/similar", "/books"):
            assert "for a child" in refusal(client.get(path, params={"age": 8}), 503)
            assert get(client, path)["items"]
    live.follow_data()
    assert recommended(client, "reader-1", age=8)


class Catalogue:
    """Acts at random, and keeps apart from the product what each source now says of each book."""

    def __init__(self, store, client, seed):
        self.store, self.client, self.random = store, client, random.Random(seed)
        self.books = [f"b{n}" for n in range(10)]
        self.said, self.hidden = {book: {} for book in self.books}, set()
        self.withdrawn, self.work = set(), {book: object() for book in self.books}
        store.load("books", "book_id,title,genres\n" + "".join(f"{book},Title,comics\n" for book in self.books))

    def some(self):
        return {book: self.random.choice([*TEXTS, ""]) for book in self.random.sample(self.books, 6)}

    def feed(self, texts, content, sync):
        self.store.load("books", content, sync=sync, force=True, age_by=["comics=2-6"] * self.random.randrange(2))
        self.withdrawn = (self.withdrawn | set(self.books) if sync else self.withdrawn) - texts.keys()

    def spreadsheet(self):
        texts = self.some()
        rows = "".join(f'{book},Title,comics,"{text}"\n' for book, text in texts.items())
        self.feed(texts, "book_id,title,genres,ages\n" + rows, sync=self.random.random() < 0.3)
        for book, text in texts.items():
            self.said[book]["spreadsheet"] = TEXTS.get(text)

    def marc(self):
        texts, content = self.some(), b""
        for book, text in texts.items():
            record = pymarc.Record(leader="00000nam a2200000 a 4500", fields=[pymarc.Field("001", data=book)])
            if text:
                record.add_field(pymarc.Field("521", pymarc.Indicators("1", " "), [pymarc.Subfield("a", text)]))
                self.said[book]["marc"] = TEXTS[text]
            content += record.as_marc()
        self.feed(texts, content, sync=self.random.random() < 0.3)

    def reading_ages(self):
        texts = self.some()
        self.feed(texts, "book_id,Reading age\n" + "".join(f"{book},3\n" for book in texts), sync=False)

    def correct(self):
        book, age = self.random.choice(self.books), self.random.choice([None, 5, 10, 18])
        before = get(self.client, f"/books/{book}")
        self.client.patch(f"/books/{book}", json={"min_age": age, "max_age": None}).raise_for_status()
        if age or before["min_age"] is not None or before["max_age"] is not None:
            self.said[book] = {"person": (age or 0, age is not None)}

    def hide(self):
        book = self.random.choice(self.books)
        if book not in self.withdrawn:
            self.hidden ^= {book}
            self.client.patch(f"/books/{book}", json={"hidden": book in self.hidden}).raise_for_status()

    def merge(self):
        book, other = self.random.sample(self.books, 2)
        self.client.post(f"/books/{book}/merge", json={"editions": [other]}).raise_for_status()
        self.work |= dict.fromkeys(self.editions(other), self.work[book])

    def split(self):
        book = self.random.choice(self.books)
        self.client.post(f"/books/{book}/split").raise_for_status()
        self.work[book] = object()

    def editions(self, book):
        return [other for other in self.books if self.work[other] is self.work[book]]

    def check(self):
        """Gives how many books were offered, so that the test can't pass on empty lists."""
        self.client.service.live.follow_data()
        count = 0
        for age in (4, 9, 14):
            for lets_in in (False, True):
                for book in ids(get(self.client, "/books", age=age, allow_unknown_age=lets_in)):
                    known = [said for other in self.editions(book) for said in self.said[other].values() if said]
                    assert all(least <= age for least, _ in known), (book, age, known)
                    assert book not in self.withdrawn
                    assert self.hidden.isdisjoint(self.editions(book))
                    own = self.said[book]
                    understood = own["person"][1] if "person" in own else all(said[1] for said in own.values() if said)
                    assert lets_in or (understood and get(self.client, f"/books/{book}")["min_age"] is not None)
                    count += 1
        return count


@on_sqlite
@pytest.mark.parametrize("seed", range(3))
def test_no_book_reaches_a_child_younger_than_the_strictest_thing_known_of_it(store, empty, connect, seed):
    catalogue, offered = Catalogue(store, connect(empty), seed), 0
    steps = {"spreadsheet": 5, "marc": 1, "reading_ages": 1, "correct": 4, "hide": 1, "merge": 1, "split": 2}
    for name in catalogue.random.choices(list(steps), list(steps.values()), k=80):
        getattr(catalogue, name)()
        offered += catalogue.check()
    assert offered > 300
