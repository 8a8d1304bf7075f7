"""The interface of a source of candidates."""

from collections.abc import Callable
from typing import NamedTuple

from fairshelf_model.arrays import Ints
from fairshelf_model.recommender.recommender import Fit
from fairshelf_model.recommender.request import Request


class Source(NamedTuple):
    name: str
    share: float
    """How many candidates it adds in a newly trained model, as a multiple of `constants.shortlist`."""
    retrieve: Callable[[Request, Ints, int], Ints]
    """Takes the request, the candidates so far and a count, and returns up to that many other allowed books.

    The catalogue may have grown since training, so a book's row can lie past the end of a fitted table.
    """
    fit: Fit | None = None
    needs_dates: bool = False
    """Whether it is used only by a model that is trained forward in time."""
