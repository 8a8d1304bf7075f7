"""Tracks which rows a live model has counted for readers whose data changed after training."""

import numpy as np

from fairshelf_model.arrays import Ints, Mask, spans
from fairshelf_model.library import Ratings

_MOST_RECENT_READERS = 4096


class Overlay:
    """Each reader's latest rows, laid over the trained ones.

    The rows are kept in sorted arrays, at 12 bytes each, with no object for a reader. So it never holds more than
    one copy of the store's rows, however often they change. New rows go into a small layer, which is merged into the
    large one when it fills, so that a write does not copy everything.
    """

    def __init__(self, trained: Ratings) -> None:
        self._trained = trained
        self._merged = self._recent = _Layer(trained.readers[:0], trained[:0])

    def exchange(self, readers: Ints, rows: Ratings) -> Ratings:
        """Replaces all of these readers' rows with `rows`, and returns their previous rows, ordered by reader."""
        pieces, missing = [], readers
        for layer in (self._recent, self._merged):
            found = _among(missing, layer.readers)
            pieces.append(_of_readers(layer.rows, missing[found]))
            missing = missing[~found]
        pieces.append(_of_readers(self._trained, missing))
        before = Ratings.joined(pieces)

        self._recent = self._recent.under(_Layer(readers, rows))
        if len(self._recent.readers) > _MOST_RECENT_READERS:
            self._merged, self._recent = self._merged.under(self._recent), _Layer(readers[:0], rows[:0])
        return before[np.argsort(before.readers, kind="stable")]


class _Layer:
    def __init__(self, readers: Ints, rows: Ratings) -> None:
        """`readers` must be sorted, and includes readers who have no rows left."""
        self.readers, self.rows = readers, rows

    def under(self, newer: "_Layer") -> "_Layer":
        """Returns the two layers merged. `newer` wins for a reader who is in both."""
        kept = self.rows[~_among(self.rows.readers, newer.readers)]
        places = kept.readers.searchsorted(newer.rows.readers)
        columns = zip(vars(kept).values(), vars(newer.rows).values(), strict=True)
        rows = Ratings(*(np.insert(old, places, new) for old, new in columns))
        return _Layer(np.union1d(self.readers, newer.readers), rows)


def _among(values: Ints, ascending: Ints) -> Mask:
    found: Mask = ascending.searchsorted(values, "right") > ascending.searchsorted(values)
    return found


def _of_readers(rows: Ratings, readers: Ints) -> Ratings:
    readers = readers.astype(rows.readers.dtype)
    starts = rows.readers.searchsorted(readers)
    return rows[spans(starts, rows.readers.searchsorted(readers, "right") - starts)]
