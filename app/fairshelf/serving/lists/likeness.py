"""Ranks books by how like one book they are, and not only by whether its readers also read them.

The famous books of every kind share their readers, so co-reading alone would put Harry Potter beside 1984.
"""

import math
from collections import Counter

import numpy as np

from fairshelf.domain.people import author_keys
from fairshelf.domain.series import series_key, volumes_of
from fairshelf.domain.text import label, words
from fairshelf.serving.catalogue.catalogue import Catalogue
from fairshelf.serving.lists.arrangement import Ordering
from fairshelf_model.arrays import Floats, Ints, Mask
from fairshelf_model.recommender.scorer import Ranking
from fairshelf_model.top_k import sorted_top_k, top_k

_WEIGHT_OF_LIKENESS = np.float32(6)
"""What a book gains, in the ranker's log odds, for being wholly like the other."""
_CLOSEST = 150
_CANDIDATES = 64
_LIKENESS_OF_AUTHOR, _LIKENESS_OF_SERIES = 0.6, 1.5
_TEENAGER = 13
_WORDS, _COMMON, _SCALED_AT = 40, 0.2, 10
_LONGEST_TEXT, _USUAL_TEXT = 2000, np.float32(300)


def by_likeness(catalogue: Catalogue, work: int, ordering: Ordering) -> Ordering:
    """Returns the model's ordering for this work, with the books that share its genres or words brought forward."""
    likeness = _likeness(catalogue, work)
    if likeness is None:
        return ordering

    def rank(allowed: Mask, count: int) -> Ranking:
        closest = top_k(likeness, max(_CLOSEST, count), allowed)
        alike = allowed & (likeness >= max(likeness[closest].min(initial=1), 1e-6))
        rankings = [ordering(among, max(count, _CANDIDATES)) for among in (allowed, alike)]
        books, firsts = np.unique(np.concatenate([each.books for each in rankings]), return_index=True)
        scores = np.concatenate([each.scores for each in rankings])[firsts]
        return Ranking(*sorted_top_k(books, scores + _WEIGHT_OF_LIKENESS * likeness[books], count))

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
    """Returns how like this work each is, from zero to about one, or None if it has no genre or description."""
    book, index = catalogue.books[work], catalogue.index
    measures = [each for each in (_shared_genres(catalogue, work), _shared_words(catalogue, work)) if each is not None]
    if not measures:
        return None
    likeness = measures[0] if len(measures) == 1 else (measures[0] + measures[1]) / 2
    for facet, keys, least in (
        ("author", author_keys(book.authors)[:1], _LIKENESS_OF_AUTHOR),
        ("series", [series_key(volume.series) for volume in volumes_of(book)], _LIKENESS_OF_SERIES),
    ):
        for works in (catalogue.work_of[index.find(facet, key)[0]] for key in keys):
            likeness[works] = np.maximum(likeness[works], least)
    return likeness


def _shared_genres(catalogue: Catalogue, work: int) -> Floats | None:
    genres = {label(name) for edition in catalogue.editions_of(work) for name in edition.genres}
    sums, total = _idf_sums(catalogue, [catalogue.index.find("genre", genre)[0] for genre in sorted(genres)])
    return sums / np.float32(total) if total else None


def _shared_words(catalogue: Catalogue, work: int) -> Floats | None:
    """Compares titles and descriptions by this book's most telling words."""
    book, count = catalogue.books[work], len(catalogue.books)
    if not book.description:
        return None
    uses = Counter(words(f"{book.title or ''} {book.title or ''} {book.description[:_LONGEST_TEXT]}"))
    postings = {word: rows for word in uses if 1 < len(rows := catalogue.index.find("word", word)[0]) < count * _COMMON}
    telling = sorted(postings, key=lambda word: math.log(len(postings[word]) / count) * uses[word] ** 0.5)[:_WORDS]
    sums, _ = _idf_sums(catalogue, [postings[word] for word in telling])
    sums /= np.sqrt(catalogue.facts["text_length"] + _USUAL_TEXT)
    # The very closest are often this book's own editions and sequels, so the scale is set a little further down.
    scale = sums[top_k(sums, _SCALED_AT)].min()
    return np.minimum(sums / scale, 1.5) / np.float32(1.5) if scale else None


def _idf_sums(catalogue: Catalogue, postings: list[Ints]) -> tuple[Floats, float]:
    """Returns each work's sum of the inverse document frequencies of these terms, and the sum for all of them."""
    sums, total = np.zeros(len(catalogue.books), np.float32), 0.0
    for rows in (each for each in postings if len(each) > 1):
        weight = math.log((len(sums) + 1) / len(rows))
        sums[catalogue.work_of[rows]] += weight
        total += weight
    return sums, total
