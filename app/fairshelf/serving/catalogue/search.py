"""Scores how well each work matches a search query."""

import numpy as np

from fairshelf.domain.isbns import valid_isbn
from fairshelf.domain.text import words
from fairshelf.serving.catalogue.catalogue import Catalogue
from fairshelf_model.arrays import Floats

_MOST_WORDS = 12
_SHORTEST_PREFIX = 3
_PREFIX_WEIGHT = 0.5


def relevance(catalogue: Catalogue, query: str) -> Floats:
    """Returns each work's score, which is zero unless it has every word of the query.

    A word matches in the singular or the plural, and the last word also matches as a prefix.
    """
    total = np.zeros(len(catalogue.books), np.float32)
    if valid_isbn(query) and (row := catalogue.find(query)) is not None:
        total[catalogue.work_of[row]] = 1
        return total
    wanted = words(query)[:_MOST_WORDS]
    has_all = np.ones(len(total), bool)
    for place, word in enumerate(wanted, 1):
        matches = [(catalogue.index.find("word", form), 1.0) for form in _forms(word)]
        if place == len(wanted) and len(word) >= _SHORTEST_PREFIX:
            matches.append((catalogue.index.find("word", word, as_prefix=True), _PREFIX_WEIGHT))
        best = np.zeros_like(total)
        for (rows, weights), share in matches:
            np.maximum.at(best, catalogue.work_of[rows], share * weights)
        has_all &= best > 0
        total += best
    return total * has_all


def _forms(word: str) -> set[str]:
    """Guesses the word's English singular and plural forms. A wrong guess is harmless, since it matches nothing."""
    if len(word) < _SHORTEST_PREFIX:
        return {word}
    forms = {word, word + "s"}
    for singular, plural in (
        ("", "s"),
        ("y", "ies"),
        ("ch", "ches"),
        ("sh", "shes"),
        ("x", "xes"),
        ("ss", "sses"),
        ("f", "ves"),
    ):
        if word.endswith(plural):
            forms.add(word.removesuffix(plural) + singular)
        if word.endswith(singular):
            forms.add(word.removesuffix(singular) + plural)
    return forms
