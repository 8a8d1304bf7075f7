"""Brings books that were added or edited after training into the recommender, from their entities alone."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from fairshelf_model.arrays import Floats, Ints, Mask, Rows, sum_by, unit
from fairshelf_model.config import NetworkConfig
from fairshelf_model.library import KnowledgeGraph
from fairshelf_model.recommender.embeddings import Query
from fairshelf_model.recommender.feedback import Taste
from fairshelf_model.recommender.largest import largest
from fairshelf_model.recommender.neighbours import DEGREE_DAMPING
from fairshelf_model.recommender.path_tables import USUAL_LOYALTY, entity_weights
from fairshelf_model.recommender.paths import Paths
from fairshelf_model.recommender.ranker import BOOK_FACTS
from fairshelf_model.recommender.retrieval import Retriever
from fairshelf_model.recommender.scorer import Recommender, Scorer


@dataclass(frozen=True)
class FreshRecommender:
    """The trained vectors and index stay as they are; the few made here are kept and searched beside them."""

    recommender: Recommender
    config: NetworkConfig
    index: Retriever
    slots: Ints
    """Each book's row in the arrays below, or -1 where its trained vector stands."""
    unread: Floats
    indexed: Floats
    new_entities: dict[int, int] = field(default_factory=dict)

    @classmethod
    def as_trained(cls, recommender: Recommender, config: NetworkConfig, index: Retriever) -> Self:
        none = np.zeros((0, config.dimensions), np.float32)
        return cls(
            recommender,
            config,
            index,
            np.full(len(recommender.popularity), -1),
            none,
            recommender.embeddings.indexed(none),
        )

    def scorer(self) -> Scorer:
        return Scorer(self.recommender, self, self) if len(self.unread) else Scorer(self.recommender, self.index)

    def with_books(self, books: Ints, links: KnowledgeGraph) -> Self:
        """`links` are the catalogue's for these books, which ascend and include every new one."""
        model, count = self.recommender, links.book_count
        added = count - len(self.slots)
        entities, new_entities = self._entity_rows(links.entity_keys)
        shape = count, len(model.entities.keys) + len(new_entities)
        old = _matrix(model.paths.entities_of, shape)
        imported = np.pad(model.entities.imported, (0, len(new_entities)))
        own = old[books].tocoo()
        kept = imported[own.col]
        cells = np.append(books[own.row[kept]], links.books), np.append(own.col[kept], entities[links.entities])
        difference = _ones(cells, shape) - _ones((books[own.row], own.col), shape)
        if not added and not difference.nnz:
            return self

        graph = (old + difference).tocsr()
        sizes = np.maximum(np.bincount(graph.indices, minlength=shape[1]), 1)
        gained = (difference > 0).T.multiply(1 / sizes[:, None])
        weights = entity_weights(sizes, np.full(shape[1], USUAL_LOYALTY), np.zeros(shape[1]))
        weights[: len(model.entities.keys), -1] = model.paths.entity_weights[: len(model.entities.keys), -1]
        paths = Paths(
            model.paths.co_read._replace(offsets=np.pad(model.paths.co_read.offsets, (0, added), "edge")),
            Rows.of(graph),
            Rows.of((_matrix(model.paths.books_of, shape[::-1]) + gained).tocsr()),
            weights,
        )
        popularity = np.pad(model.popularity, (0, added))
        facts = np.concatenate([model.book_facts, self._facts(graph[len(self.slots) :], sizes)])

        # A book that people have read keeps the vector that they gave it.
        placed = books[
            (popularity[books] == 0) & ((books >= len(self.slots)) | (np.diff(difference.indptr)[books] > 0))
        ]
        slots = np.pad(self.slots, (0, added), constant_values=-1)
        unplaced = placed[slots[placed] < 0]
        slots[unplaced] = len(self.unread) + np.arange(len(unplaced))
        unread = np.pad(self.unread, ((0, len(unplaced)), (0, 0)))
        unread[slots[placed]] = self._from_entities(graph[placed], sizes)
        return replace(
            self,
            recommender=replace(model, popularity=popularity, book_facts=facts, paths=paths),
            slots=slots,
            unread=unread,
            indexed=model.embeddings.indexed(unread),
            new_entities=new_entities,
        )

    def query(self, taste: Taste) -> Query:
        places, slots = self._fresh_among(taste.books)
        if not len(places):
            return self.recommender.embeddings.query(taste)
        trained = Taste(np.delete(taste.books, places), np.delete(taste.liking, places), taste.reader)
        return self.recommender.embeddings.query(trained, taste.liking[places] @ self.unread[slots])

    def locate(self, query: Query, books: Ints) -> tuple[Floats, Floats]:
        scores, directions = self.recommender.embeddings.locate(query, np.minimum(books, self._last_trained))
        places, slots = self._fresh_among(books)
        if len(places):
            scores[places], directions[places] = self.indexed[slots] @ query.vector, unit(self.unread[slots])
        return scores, directions

    def directions(self, books: Ints) -> Floats:
        directions = self.recommender.embeddings.directions(np.minimum(books, self._last_trained))
        places, slots = self._fresh_among(books)
        if len(places):
            directions[places] = unit(self.unread[slots])
        return directions

    def search(self, query: Floats, count: int, allowed: Mask) -> Ints:
        vectors, fresh = self.recommender.embeddings.vectors, self._fresh_books
        trained = self.index.search(query, count, allowed[: len(vectors)])
        # The index still holds the old vector of a book that was placed anew.
        trained = trained[self.slots.take(trained) < 0]
        books = np.concatenate([trained, fresh])
        scores = np.concatenate([vectors.take(trained, 0) @ query, self.indexed @ query])
        return books.take(largest(scores, count, allowed.take(books)))

    @cached_property
    def _fresh_books(self) -> Ints:
        """In the order of their slots."""
        books = np.flatnonzero(self.slots >= 0).astype(np.int32)
        return books[np.argsort(self.slots[books])]

    @cached_property
    def _last_trained(self) -> int:
        return len(self.recommender.embeddings.vectors) - 1

    def _fresh_among(self, books: Ints) -> tuple[Ints, Ints]:
        """Their places in `books`, and their slots."""
        slots = self.slots.take(books)
        (places,) = (slots >= 0).nonzero()
        return places, slots.take(places)

    def _entity_rows(self, keys: Ints) -> tuple[Ints, dict[int, int]]:
        known, new = self.recommender.entities.keys, dict(self.new_entities)
        rows = known.searchsorted(keys)
        for place in np.flatnonzero(~np.isin(keys, known)):
            rows[place] = new.setdefault(int(keys[place]), len(known) + len(new))
        return rows, new

    def _from_entities(self, links: sparse.csr_array, sizes: Ints) -> Floats:
        """What the network makes of a book with no readers, with no attention."""
        config, cells = self.config, links.tocoo()
        entities, columns = np.unique(cells.col, return_inverse=True)
        table = np.array([self._entity_vector(entity, sizes[entity]) for entity in entities.tolist()], np.float32)
        table = table.reshape(len(entities), config.dimensions)
        heard = np.count_nonzero(table, 1)[columns] > 0
        books, columns = cells.row[heard], columns[heard]
        if config.sampling == "rarest":
            weights = sizes[entities[columns]] ** -DEGREE_DAMPING
            weights /= np.sqrt(sum_by(books, weights**2, links.shape[0]))[books]
        else:
            weights = 1 / np.bincount(books, minlength=1)[books]
        share = config.graph_weight * sum(map(config.weight_of, range(1, config.layers + 1)))
        vectors: Floats = sparse.csr_array((share * weights, (books, columns)), (links.shape[0], len(table))) @ table
        return vectors

    def _entity_vector(self, entity: int, size: int) -> Floats:
        """Zero where the network would not hear it. A new one starts at random, which keeps its books together."""
        rows, table = self.recommender.entities.table_rows, self.recommender.embeddings.entity_table
        if entity < len(rows) and rows[entity] >= 0:
            vector: Floats = table[rows[entity]]
        elif entity >= len(rows) and size > 1:
            vector = np.random.default_rng(entity).normal(0, table[:100].std(), table.shape[1])
        else:
            vector = np.zeros_like(table[0])
        return vector

    def _facts(self, links: sparse.csr_array, sizes: Ints) -> Floats:
        """Nothing from readers, and the library's usual values for the rest."""
        known = self.recommender.book_facts
        usual = np.median(known[:: len(known) // 1000 + 1], 0)
        facts = np.zeros((links.shape[0], len(BOOK_FACTS)), np.float32)
        for name in ("reader_size", "entity_loyalty", "entity_popularity"):
            facts[:, BOOK_FACTS.index(name)] = usual[BOOK_FACTS.index(name)]
        facts[:, BOOK_FACTS.index("entities")] = np.log1p(links @ (sizes > 1).astype(float))
        return facts


def _matrix(rows: Rows, shape: tuple[int, int]) -> sparse.csr_array:
    offsets = np.pad(rows.offsets, (0, shape[0] + 1 - len(rows.offsets)), "edge")
    return sparse.csr_array((rows.values, rows.columns, offsets), shape)


def _ones(cells: tuple[Ints, Ints], shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(cells[0]), np.float32), cells), shape)
