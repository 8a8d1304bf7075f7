"""The store, a file, a shelf and merged editions must all keep the same event."""

import itertools

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from fairshelf.domain.works import by_work
from fairshelf.imports.options import ImportOptions
from fairshelf.operations.shelves import import_shelf
from fairshelf.serving.catalogue.catalogue import Catalogue
from fairshelf.store import histories

SHELVES = {"read": "read", "want": "to-read", "dismiss": "did-not-finish"}
EVENT = st.tuples(
    st.sampled_from([("view", ""), ("want", ""), ("dismiss", ""), ("read", ""), ("read", "2"), ("read", "5")]),
    st.sampled_from(["", "2019-01-01", "2024-01-01", "2024-02-01"]),
).map(lambda event: (*event[0], event[1]))


def test_every_way_in_keeps_the_same_event(store):
    store.load("books", "book_id,title,authors\n" + "".join(f"{n},Book {n},Ann Lee\n" for n in range(6)))
    catalogue, names = Catalogue().updated(list(store.books().values())), itertools.count()

    def kept(load):
        user_id = f"reader-{next(names)}"
        load(user_id)
        with store.database.read() as connection:
            history = by_work(histories.of_users(connection, [user_id])[0].history, np.zeros(6, np.int32))
        return np.array([history.kinds, history.times, history.stars, history.rated_times])

    def as_file(user_id, events, books):
        rows = "".join(f"{user_id},{book},{','.join(event)}\n" for book, event in zip(books, events, strict=False))
        store.load("interactions", "user_id,book_id,kind,rating,timestamp\n" + rows)

    def as_shelf(user_id, events):
        rows = "".join(f"Book 0,Ann Lee,{SHELVES[kind]},{stars},{day}\n" for kind, stars, day in events)
        content = f"Title,Author,Exclusive Shelf,My Rating,Date Read\n{rows}".encode()
        import_shelf(store.database, catalogue, user_id, content, ImportOptions(), add_missing=False)

    @settings(max_examples=20)
    @given(st.lists(EVENT, min_size=1, max_size=6))
    def check(events):
        in_sql = kept(lambda user_id: [as_file(user_id, [event], [0]) for event in events])
        np.testing.assert_array_equal(kept(lambda user_id: as_file(user_id, events, [0] * 6)), in_sql)
        np.testing.assert_array_equal(kept(lambda user_id: as_file(user_id, events, range(6))), in_sql)
        if all(kind in SHELVES for kind, _, _ in events):
            np.testing.assert_array_equal(kept(lambda user_id: as_shelf(user_id, events)), in_sql)

    check()
