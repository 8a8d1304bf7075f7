"""The interface of a source of candidates."""

from collections.abc import Callable
from typing import NamedTuple

from fairshelf_model.arrays import Ints
from fairshelf_model.recommender.recommender import Fit
from fairshelf_model.recommender.request import Request


class Source(NamedTuple):
    name: str
    share: float
    """Of the shortlist, in a newly trained model."""
    retrieve: Callable[[Request, Ints, int], Ints]
    """Given the candidates so far and a count, gives up to that many other allowed books.

    The catalogue may have grown since training, so a book's row can lie past the end of a fitted table.
    """
    fit: Fit | None = None
