import tracemalloc

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fairshelf_model import overlay
from fairshelf_model.library import Ratings
from fairshelf_model.overlay import Overlay


def rows_of(books_by_reader):
    pairs = [(reader, book) for reader, books in sorted(books_by_reader.items()) for book in books]
    readers, books = np.array(pairs, np.int32).reshape(-1, 2).T
    return Ratings(readers, books, (readers + books).astype(np.float32))


HOLDINGS = st.dictionaries(st.integers(0, 9), st.lists(st.integers(0, 20), max_size=3), max_size=5)


@given(HOLDINGS, st.lists(HOLDINGS, max_size=8))
def test_it_gives_back_what_each_reader_last_had(monkeypatch, trained, changes):
    monkeypatch.setattr(overlay, "_MOST_RECENT_READERS", 3)
    kept, latest = Overlay(rows_of(trained)), dict(trained)
    for change in changes:
        before = kept.exchange(np.array(sorted(change), np.int32), rows_of(change))
        np.testing.assert_equal(vars(before), vars(rows_of({reader: latest.get(reader, []) for reader in change})))
        latest |= change


def test_a_changed_reader_costs_only_their_rows_however_often_they_change():
    kept, count = Overlay(rows_of({})), 20_000
    kept.exchange(np.zeros(1, np.int32), rows_of({}))
    tracemalloc.start()
    for first in [*range(0, count, 100)] * 3:
        readers = np.arange(first, first + 100, dtype=np.int32)
        kept.exchange(readers, Ratings(readers, readers, np.ones(100, np.float32)))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 25 * count
