"""Path evidence: reader-book-reader-book through co-reading, book-entity-book through the graph."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairshelf_model.arrays import Floats, Ints, Mask, Rows, spans
from fairshelf_model.recommender.feedback import Taste
from fairshelf_model.recommender.kernels import follow_paths

CO_READING = ("co_read", "co_read_twice", "co_read_share", "co_read_walk", "regression")
SHARE_DAMPING = 5
"""`co_read_share` is the readers of both books, over the popularity of the first plus this."""
GRAPH = ("graph_broad", "graph_narrow", "graph_loyalty")
EVIDENCE = (*CO_READING, "co_read_best", *GRAPH)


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
    def _scratch(self) -> tuple[Floats, Floats]:
        # Threads can share these: the kernel holds the GIL and leaves them zero.
        return (
            np.zeros((len(self.co_read.offsets) - 1, len(CO_READING) + 2), np.float32),
            np.zeros(len(self.entity_weights), np.float32),
        )

    def read_together(self, own: Ints, own_popularity: Floats, books: Ints, least_readers: float) -> dict[int, int]:
        """For those of `books` that enough people read with one of `own`, the one with the strongest path."""
        offsets, columns, values = self.co_read
        sizes = offsets[own + 1] - offsets[own]
        links, sources = spans(offsets[own], sizes), np.repeat(np.arange(len(own)), sizes)
        wanted = np.zeros(len(offsets), bool)
        wanted[books] = True
        found = np.flatnonzero(wanted[columns[links]])
        links, sources = links[found], sources[found]
        readers = values[links, CO_READING.index("co_read_share")] * (own_popularity[sources] + SHARE_DAMPING)
        order = np.argsort(values[links, 0])
        order = order[readers[order] >= least_readers]
        return dict(zip(columns[links[order]].tolist(), own[sources[order]].tolist(), strict=True))

    def follow(self, liked: Taste, retrieved: Ints, extra: int, allowed: Mask) -> tuple[Ints, Floats]:
        """The retrieved books and up to `extra` others, with their (candidates, EVIDENCE)."""
        return follow_paths(
            liked.books.astype(np.int32),
            liked.liking,
            retrieved.astype(np.int32),
            extra,
            allowed,
            self.co_read,
            self.entities_of,
            self.books_of,
            self.entity_weights,
            *self._scratch,
        )
