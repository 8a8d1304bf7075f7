"""Finding the books whose vectors best match a query."""

from typing import Protocol

from fairshelf_model.arrays import Floats, Ints, Mask
from fairshelf_model.recommender.largest import largest


class Retriever(Protocol):
    def search(self, query: Floats, count: int, allowed: Mask) -> Ints:
        """The `count` allowed books with the largest inner product, or all that are allowed."""


class ExactRetriever:
    """For the training process, which must not load FAISS beside torch."""

    def __init__(self, vectors: Floats) -> None:
        self._vectors = vectors

    def search(self, query: Floats, count: int, allowed: Mask) -> Ints:
        return largest(self._vectors @ query, count, allowed)
