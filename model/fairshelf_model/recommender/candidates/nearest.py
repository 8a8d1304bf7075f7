"""Retrieves candidates by nearest-neighbour search on the embeddings."""

import numpy as np

from fairshelf_model.arrays import Ints
from fairshelf_model.recommender.candidates.source import Source
from fairshelf_model.recommender.request import Request


def _retrieve(request: Request, found: Ints, count: int) -> Ints:
    books = request.retriever.search(request.query.vector, count, request.allowed)
    return np.setdiff1d(books, found) if len(found) else books


SOURCE = Source("nearest", 0.5, _retrieve)
SHARE_ALONE = 2.0
"""This source's share of the shortlist when there is no ranker.

It is larger because there is then no other source, and the index lacks the reader's term of eq. 3.
"""
