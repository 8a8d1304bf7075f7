"""What candidate sources and features are given for one list."""

from typing import NamedTuple

import numpy as np

from fairshelf_model.arrays import Floats, Ints, Mask
from fairshelf_model.recommender.bikagcn.embeddings import Query
from fairshelf_model.recommender.candidates.retriever import Retriever
from fairshelf_model.recommender.feedback import WeightedHistory
from fairshelf_model.recommender.recommender import Recommender

NO_BOOKS = np.zeros(0, bool)
"""Stands for a mask that marks nothing, at no cost for each book."""


class Request(NamedTuple):
    """The three histories are the same, unless `privacy.py` has some of the reader's books count as unread."""

    model: Recommender
    retriever: Retriever
    liked: WeightedHistory
    """The reader's liked books, newest first. Use this one for what the catalogue says of them."""
    seeds: WeightedHistory
    """Those of them for which what other readers did may be used."""
    embedded: WeightedHistory
    """Those whose embeddings may be used."""
    disliked: WeightedHistory
    query: Query
    allowed: Mask
    withheld: Mask
    """Books that must not be found or scored by what other readers did. It may be `NO_BOOKS`."""


class Candidates(NamedTuple):
    books: Ints
    embedding_scores: Floats
    cosines: Floats
    """(books of `Request.embedded` and then of `Request.disliked`, candidates)."""
