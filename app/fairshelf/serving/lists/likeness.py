"""Ranks books by how like one book they are, and not only by whether its readers also read them.

The famous books of every kind share their readers, so co-reading alone would put Harry Potter beside 1984.
"""

import math

import numpy as np

from fairshelf.domain.people import author_keys
from fairshelf.domain.series import series_key, volumes_of
from fairshelf.domain.text import label
from fairshelf.serving.catalogue.catalogue import Catalogue
from fairshelf.serving.lists.arrangement import Ordering
from fairshelf_model.arrays import Floats, Mask
from fairshelf_model.recommender.scorer import Ranking
from fairshelf_model.top_k import sorted_top_k, top_k

_LEAST_WEIGHT, _WEIGHT_BY_SPREAD = 3.0, 1.5
"""What a book gains for having all the genres of the other: in log odds, and in spreads of the model's top scores."""
_CLOSEST = 150
_CANDIDATES = 64
_LIKENESS_OF_AUTHOR, _LIKENESS_OF_SERIES = 0.6, 1.5
_TEENAGER = 13


def by_likeness(catalogue: Catalogue, work: int, ordering: Ordering) -> Ordering:
    """Returns the model's ordering for this work, with the books that share its genres brought forward."""
    likeness = _likeness(catalogue, work)
    if likeness is None:
        return ordering

    def rank(allowed: Mask, count: int) -> Ranking:
        closest = top_k(likeness, max(_CLOSEST, count), allowed)
        alike = allowed & (likeness >= max(likeness[closest].min(initial=1), 1e-6))
        rankings = [ordering(among, max(count, _CANDIDATES)) for among in (allowed, alike)]
        books, firsts = np.unique(np.concatenate([each.books for each in rankings]), return_index=True)
        scores = np.concatenate([each.scores for each in rankings])[firsts]
        usual = rankings[0].scores[2:_CANDIDATES]
        weight = np.float32(max(_LEAST_WEIGHT, _WEIGHT_BY_SPREAD * (usual[0] - usual[-1]) if len(usual) else 0))
        return Ranking(*sorted_top_k(books, scores + weight * likeness[books], count))

    return rank


def near_in_age(catalogue: Catalogue, work: int) -> Mask | None:
    """Marks the works that start at about this one's age, or returns None if its age is unknown.

    A book of unknown age is near only to books for teenagers and adults.
    """
    starts = catalogue.ages[0]
    if np.isnan(start := starts[work]):
        return None
    # A year matters more at three than at thirteen.
    is_far: Mask = np.abs(starts - start) > 2 + start / 6
    return ~is_far if start >= _TEENAGER else ~(is_far | np.isnan(starts))


def _likeness(catalogue: Catalogue, work: int) -> Floats | None:
    """Returns each work's share of this one's genres, in which rarer genres count for more, or None if it has none."""
    book, index, count = catalogue.books[work], catalogue.index, len(catalogue.books)
    likeness, total = np.zeros(count, np.float32), 0.0
    for genre in {label(name) for edition in catalogue.editions_of(work) for name in edition.genres}:
        rows = index.find("genre", genre)[0]
        if len(rows) > 1:
            weight = math.log((count + 1) / len(rows))
            likeness[catalogue.work_of[rows]] += weight
            total += weight
    if not total:
        return None
    likeness /= total
    for facet, keys, least in (
        ("author", author_keys(book.authors)[:1], _LIKENESS_OF_AUTHOR),
        ("series", [series_key(volume.series) for volume in volumes_of(book)], _LIKENESS_OF_SERIES),
    ):
        for works in (catalogue.work_of[index.find(facet, key)[0]] for key in keys):
            likeness[works] = np.maximum(likeness[works], least)
    return likeness
