"""Keeps a list from showing what one or two other people have read.

All that a model has learned of a rare book, one with fewer than three readers, is those readers' other books.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fairshelf_model.arrays import Floats, Ints, Mask, sum_by
from fairshelf_model.constants import FEWEST_READERS
from fairshelf_model.kernels import kernel
from fairshelf_model.recommender.bikagcn.vectors import FoldedIn
from fairshelf_model.recommender.feedback import FeedbackScale, WeightedHistory
from fairshelf_model.recommender.fold_in import FoldIn
from fairshelf_model.recommender.scorer import Ranking, Scorer

_READS_OF_KNOWN_ENTITY = 20
"""An entity with no widely read book is private below this many reads, since all may be one person's."""


@dataclass(frozen=True)
class RareBooks:
    """The rare books, with the vectors, pooling weights and features that they would have if unread."""

    books: Ints
    vectors: Floats
    pooling_weights: Floats
    features: Floats

    @classmethod
    def of(cls, trained: FoldIn, scale: FeedbackScale) -> Self:
        model = trained.recommender
        popularity, links = model.popularity, model.paths.entities_of
        # A bundle stores feedback weights, not reader counts, but a rare book's weights can't sum to more than this.
        is_common = popularity > (FEWEST_READERS - 1) * scale.of_stars.max() + 1e-3
        owners, count = np.repeat(np.arange(len(popularity)), np.diff(links.offsets)), len(model.entities.keys)
        reads = sum_by(links.columns, np.where(is_common, _READS_OF_KNOWN_ENTITY, popularity)[owners], count)
        is_private = (reads > 0) & (reads < _READS_OF_KNOWN_ENTITY)
        # An unread book's vector comes from its entities, so it would leak what a private entity has learned.
        is_touched = sum_by(owners, is_private[links.columns], len(popularity)) > 0
        books = np.flatnonzero(~is_common & ((popularity > 0) | is_touched)).astype(np.int32)
        return cls(books, *trained.as_unread(books, is_private))


class PrivateScorer:
    """Chooses, for each list, how much it may draw on rare books."""

    def __init__(self, current: FoldIn, rare: RareBooks) -> None:
        model, folded = current.recommender, current.folded
        self.full = current.scorer()
        # A book that was folded in after an edit already has a vector from its entities alone.
        rows = np.flatnonzero(folded.slots[rare.books] < 0)
        books, self._is_rare = rare.books[rows], np.zeros(len(model.popularity), bool)
        self._is_rare[books] = True
        self._is_read = model.popularity > 0
        slots, popularity, features = folded.slots.copy(), model.popularity.copy(), model.book_features.copy()
        slots[books], popularity[books], features[books] = (
            len(folded.books) + np.arange(len(books)),
            0,
            rare.features[rows],
        )
        columns = zip(folded[1:], (rare.books, rare.vectors, rare.pooling_weights), strict=True)
        both = FoldedIn(slots, *(_joined(own, more, rows) for own, more in columns))
        self.private = Scorer(
            replace(model, popularity=popularity, book_features=features),
            current.index,
            both,
            self._is_rare,
            current.trending,
        )

    def recommend(
        self, history: WeightedHistory, allowed: Mask, count: int, favoured: Mask | None, is_named: bool
    ) -> Ranking:
        """Returns a list that protects rare books' readers.

        `is_named` says that the history is a known reader's, and not one that the caller made up.
        """
        liked, rare, read = count_liked(history.books, history.weights, self._is_rare, self._is_read)
        if not liked:
            return self.full.recommend(history, allowed, count, favoured)
        if is_named and liked >= FEWEST_READERS:
            if not rare or read >= FEWEST_READERS:
                return self.full.recommend(history, allowed, count)
            # One or two rare books would reveal their readers' histories, however many other books are added.
            if rare < liked:
                return self.full.recommend(history, allowed, count, unread=self._is_rare)
        return self.private.recommend(history._replace(reader=None), allowed, count)


@kernel()
def count_liked(books: Ints, weights: Floats, is_rare: Mask, is_read: Mask) -> tuple[int, int, int]:
    """Counts the liked books, the rare ones among them, and the rare ones that had any reader at training."""
    liked = rare = read = 0
    for own, book in enumerate(books):
        if weights[own] > 0:
            liked, rare, read = liked + 1, rare + is_rare[book], read + (is_rare[book] and is_read[book])
    return liked, rare, read


def _joined(own: NDArray[Any], more: NDArray[Any], rows: Ints) -> NDArray[Any]:
    """Appends `more[rows]` to `own`. The usual case makes no copy, since a large catalogue has many rare books."""
    return np.concatenate([own, more[rows]]) if len(own) or len(rows) < len(more) else more
