"""Retrieves the books that are being read most now."""

from fairshelf_model.arrays import Ints
from fairshelf_model.recommender.candidates.source import Source
from fairshelf_model.recommender.candidates.sparse_sums import best_new
from fairshelf_model.recommender.request import Request


def _retrieve(request: Request, found: Ints, count: int) -> Ints:
    _, scores, leaders = request.recent
    places = request.model.paths.scratch.places
    return best_new(leaders, scores[leaders], found, count, request.allowed, request.withheld, places)


SOURCE = Source("trending", 0.1875, _retrieve, needs_dates=True)
