"""Path evidence: reader-book-reader-book through co-reading, book-entity-book through the graph."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairshelf_model.arrays import Floats, Ints, Mask, Rows
from fairshelf_model.recommender.feedback import Taste
from fairshelf_model.recommender.walking import Scratch, follow_paths, strongest_sources

CO_READING = ("co_read", "co_read_twice", "co_read_share", "co_read_walk", "regression")
GRAPH = ("graph_broad", "graph_narrow", "graph_loyalty")
EVIDENCE = (*CO_READING, "co_read_best", *GRAPH)
NO_BOOKS = np.zeros(0, bool)


@dataclass(frozen=True)
class Paths:
    co_read: Rows
    """Each book's strongest neighbours; the values are (links, CO_READING)."""
    entities_of: Rows
    books_of: Rows
    """Each entity's most read books, with how strongly it draws them into a shortlist."""
    entity_weights: Floats
    """(entities, GRAPH)."""

    @cached_property
    def _scratch(self) -> Scratch:
        books = len(self.co_read.offsets) - 1
        return Scratch(
            np.zeros(books, np.float32), np.zeros(books, np.int32), np.zeros(len(self.entity_weights), np.float32)
        )

    def read_together(self, own: Ints, least_shares: Floats, books: Ints) -> Ints:
        """For each of `books`, the one of `own` with the strongest path of at least its `co_read_share`, or -1."""
        return strongest_sources(own, least_shares, books, self.co_read, self._scratch.places)

    def follow(
        self,
        liked: Taste,
        retrieved: Ints,
        extra: int,
        allowed: Mask,
        seeds: int | None = None,
        withheld: Mask = NO_BOOKS,
    ) -> tuple[Ints, Floats]:
        """The retrieved books and up to `extra` others, with their (EVIDENCE, candidates)."""
        tables = self.co_read, self.entities_of, self.books_of, self.entity_weights
        return follow_paths(
            liked.books,
            liked.liking,
            len(liked.books) if seeds is None else seeds,
            withheld,
            retrieved,
            extra,
            allowed,
            *tables,
            self._scratch,
        )
