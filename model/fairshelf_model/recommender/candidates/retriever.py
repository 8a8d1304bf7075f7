"""Retrievers, which find the books whose vectors best match a query."""

from typing import Protocol

import numpy as np

from fairshelf_model.arrays import Floats, Ints, Mask
from fairshelf_model.recommender.bikagcn.vectors import FoldedIn, with_folded_in
from fairshelf_model.top_k import top_k


class Retriever(Protocol):
    def search(self, query: Floats, count: int, allowed: Mask) -> Ints:
        """Returns the `count` allowed books with the largest inner product, or all if there are fewer."""


class ExactRetriever:
    """Searches by brute force. Training uses it, since that process must not load FAISS beside torch."""

    def __init__(self, vectors: Floats) -> None:
        self._vectors = vectors

    def search(self, query: Floats, count: int, allowed: Mask) -> Ints:
        return top_k(self._vectors @ query, count, allowed)


class FoldInRetriever:
    """Adds folded-in books to the results from an index of the trained ones."""

    def __init__(self, index: Retriever, trained: Floats, folded: FoldedIn, withheld: Mask) -> None:
        """The `withheld` books come last in `folded`. They may be many, and so are tried only if the rest run out."""
        self._index, self._trained, self._folded, self._withheld = index, trained, folded, withheld
        self._always = folded._replace(books=folded.books[: len(folded.books) - np.count_nonzero(withheld)])

    def search(self, query: Floats, count: int, allowed: Mask) -> Ints:
        indexed = allowed > self._withheld if len(self._withheld) else allowed
        found = self._index.search(query, count, indexed[: len(self._trained)])
        folded = self._always if len(found) == count else self._folded
        return with_folded_in(found, query, count, allowed, self._trained, folded) if len(folded.books) else found
