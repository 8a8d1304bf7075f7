"""The list of feature groups. To add features, write a module with a `FeatureGroup`, and list it here."""

from collections.abc import Sequence

import numpy as np

from fairshelf_model.arrays import Floats
from fairshelf_model.recommender.ranking.features import (
    co_reading,
    embedding,
    graph,
    order,
    recency,
    series,
    trending,
    words,
)
from fairshelf_model.recommender.ranking.features.book import BOOK_FEATURES
from fairshelf_model.recommender.ranking.features.feature import Feature, FeatureGroup
from fairshelf_model.recommender.request import Candidates, Request

GROUPS = [
    co_reading.GROUP,
    graph.GROUP,
    embedding.GROUP,
    words.GROUP,
    order.GROUP,
    series.GROUP,
    recency.GROUP,
    trending.GROUP,
]


def groups_for(is_dated: bool) -> list[FeatureGroup]:
    return [group for group in GROUPS if is_dated or not group.needs_dates]


def all_features(is_dated: bool = True) -> list[Feature]:
    """Returns every feature in the order of a newly trained ranker's inputs, long-tailed ones first."""
    features = [
        *(feature for group in groups_for(is_dated) for feature in group.features),
        *(each.feature for each in BOOK_FEATURES.values() if is_dated or not each.needs_dates),
    ]
    return sorted(features, key=lambda feature: not feature.long_tailed)


class FeatureExtractor:
    """Computes the features that one ranker takes, in its order. An older ranker simply takes fewer."""

    def __init__(self, names: Sequence[str], book_feature_names: Sequence[str]) -> None:
        self.names = names
        self._groups = [group for group in GROUPS if any(feature.name in names for feature in group.features)]
        computed = [*(feature.name for group in self._groups for feature in group.features), *book_feature_names]
        self._rows = np.array([computed.index(name) for name in names], np.intp)
        self._is_in_order = computed[: len(names)] == list(names)

    def __call__(self, request: Request, candidates: Candidates) -> Floats:
        """Returns the feature values, with shape (features, candidates)."""
        of_books = request.model.book_features.take(candidates.books, 0).T
        rows = [group.compute(request, candidates) for group in self._groups]
        computed = np.concatenate([*rows, of_books])
        return computed[: len(self.names)] if self._is_in_order else computed.take(self._rows, 0)
