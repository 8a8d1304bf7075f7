"""Learns how fast a library's readers move on from their earlier books."""

import numpy as np

from fairshelf_model.arrays import Ints
from fairshelf_model.recommender import recency
from fairshelf_model.recommender.folds import Fold
from fairshelf_model.recommender.recommender import Recommender
from fairshelf_model.recommender.request import NO_BOOKS
from fairshelf_model.recommender.validation import scorer_for

_FADE_DAYS = (2.0, 5.0, 15.0, 45.0, 90.0, 180.0, 365.0)
"""The last is a cap: a year's data can't show that children outgrow their books, but they do."""
_MOST_VISITS = 2000
_TEMPERATURE = 0.2
_STANDARD_ERRORS = 2


def learn_fade_days(model: Recommender, fold: Fold, judges: Ints) -> float | None:
    """Returns the fade under which the held-out visits are likeliest, or the default if none is clearly better.

    A book's likelihood is a mixture over the reader's earlier books, each of which favours the books near it.
    """
    default = model.constants.fade_days
    cases = fold.cases(fold.readers[~np.isin(fold.readers, judges)], _MOST_VISITS)
    if not (cases and default):
        return default
    scorer, choices = scorer_for(model, fold, cases), (default, *_FADE_DAYS)
    likelihoods = np.empty((len(cases), len(choices)))
    for row, case in enumerate(cases):
        liked, _ = model.latest(case.history)
        cosines = scorer.with_similarities(scorer.request(case.history, NO_BOOKS), case.wanted.books).cosines
        weights = np.stack([recency.by_age(liked.weights, liked.times, days) for days in choices])
        likelihoods[row] = np.log(weights @ np.exp(cosines / _TEMPERATURE) / weights.sum(1, keepdims=True)).mean(1)
    gains = likelihoods - likelihoods[:, :1]
    best = int(gains.mean(0).argmax())
    is_clear = gains[:, best].mean() > _STANDARD_ERRORS * gains[:, best].std() / len(cases) ** 0.5
    return choices[best] if is_clear else default
