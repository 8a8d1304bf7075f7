"""Brings books that were added or edited after training into the recommender, from their entities alone."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy import sparse

from fairshelf_model.arrays import Floats, Ints, Mask, Rows, sum_by
from fairshelf_model.config import NetworkConfig
from fairshelf_model.library import KnowledgeGraph
from fairshelf_model.recommender.path_tables import entity_weights
from fairshelf_model.recommender.paths import Paths
from fairshelf_model.recommender.ranker import BOOK_FACTS
from fairshelf_model.recommender.retrieval import Retriever
from fairshelf_model.recommender.scorer import Recommender, Scorer
from fairshelf_model.recommender.vectors import Placed


@dataclass(frozen=True)
class FreshRecommender:
    recommender: Recommender
    config: NetworkConfig
    index: Retriever
    placed: Placed
    new_entities: dict[int, int] = field(default_factory=dict)

    @classmethod
    def as_trained(cls, recommender: Recommender, config: NetworkConfig, index: Retriever) -> Self:
        return cls(recommender, config, index, Placed.none(recommender.embeddings.vectors))

    def scorer(self) -> Scorer:
        return Scorer(self.recommender, self.index, self.placed)

    def with_books(self, books: Ints, links: KnowledgeGraph) -> Self:
        """`links` are the catalogue's for these books, which ascend and include every new one."""
        model, count = self.recommender, links.book_count
        known = len(model.popularity)
        added = count - known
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
        weights = entity_weights(sizes, np.full(shape[1], model.constants.usual_loyalty), np.zeros(shape[1]))
        weights[: len(model.entities.keys), -1] = model.paths.entity_weights[: len(model.entities.keys), -1]
        paths = Paths(
            model.paths.co_read._replace(offsets=np.pad(model.paths.co_read.offsets, (0, added), "edge")),
            Rows.of(graph),
            Rows.of((_matrix(model.paths.books_of, shape[::-1]) + gained).tocsr()),
            weights,
        )
        popularity = np.pad(model.popularity, (0, added))
        facts = np.concatenate([model.book_facts, self._facts(graph[known:], sizes)])

        # A book that people have read keeps the vector that they gave it.
        moved = books[(popularity[books] == 0) & ((books >= known) | (np.diff(difference.indptr)[books] > 0))]
        return replace(
            self,
            recommender=replace(model, popularity=popularity, book_facts=facts, paths=paths),
            placed=self._with_placed(moved, self._from_entities(graph[moved], sizes), count),
            new_entities=new_entities,
        )

    def as_unread(self, books: Ints, ignored: Mask) -> tuple[Floats, Floats, Floats]:
        """The vectors, pull and facts that trained books would have with no readers, and without these entities."""
        model = self.recommender
        links = _matrix(model.paths.entities_of, (len(model.popularity), len(model.entities.keys)))[books]
        sizes = np.maximum(model.entities.sizes, 1)
        vectors, pull = model.embeddings.place(self._from_entities((links * ~ignored).tocsr(), sizes))
        return vectors.astype(np.float32), pull.astype(np.float32), self._facts(links, sizes)

    def _with_placed(self, books: Ints, unread: Floats, book_count: int) -> Placed:
        kept, (vectors, pull) = ~np.isin(self.placed.books, books), self.recommender.embeddings.place(unread)
        every = np.concatenate([self.placed.books[kept], books], dtype=np.int32)
        slots = np.full(book_count, -1, np.int32)
        slots[every] = np.arange(len(every))
        return Placed(
            slots,
            every,
            np.concatenate([self.placed.vectors[kept], vectors], dtype=np.float32),
            np.concatenate([self.placed.pull[kept], pull], dtype=np.float32),
        )

    def _entity_rows(self, keys: Ints) -> tuple[Ints, dict[int, int]]:
        known, new = self.recommender.entities.keys, dict(self.new_entities)
        rows = known.searchsorted(keys)
        for place in np.flatnonzero(~np.isin(keys, known)):
            rows[place] = new.setdefault(int(keys[place]), len(known) + len(new))
        return rows, new

    def _from_entities(self, links: sparse.csr_array, sizes: Ints) -> Floats:
        """What the network makes of a book with no readers, with no attention."""
        links.eliminate_zeros()
        config, cells = self.config, links.tocoo()
        entities, columns = np.unique(cells.col, return_inverse=True)
        table = self._entity_vectors(entities, sizes)
        heard = np.count_nonzero(table, 1)[columns] > 0
        books, columns = cells.row[heard], columns[heard]
        if config.sampling == "rarest":
            weights = sizes[entities[columns]] ** -self.recommender.constants.degree_damping
            weights /= np.sqrt(sum_by(books, weights**2, links.shape[0]))[books]
        else:
            weights = 1 / np.bincount(books, minlength=1)[books]
        share = config.graph_weight * sum(map(config.weight_of, range(1, config.layers + 1)))
        weights = (share * weights).astype(np.float32)
        vectors: Floats = sparse.csr_array((weights, (books, columns)), (links.shape[0], len(table))) @ table
        return vectors

    def _entity_vectors(self, entities: Ints, sizes: Ints) -> Floats:
        """Zero where the network would not hear one. A new one starts at random, which keeps its books together."""
        rows, table = self.recommender.entities.table_rows, self.recommender.embeddings.entity_table
        vectors, known = np.zeros((len(entities), table.shape[1]), np.float32), np.flatnonzero(entities < len(rows))
        heard = known[rows[entities[known]] >= 0]
        vectors[heard] = table[rows[entities[heard]]]
        for place in np.flatnonzero((entities >= len(rows)) & (sizes[entities] > 1)):
            vectors[place] = np.random.default_rng(int(entities[place])).normal(0, table[:100].std(), table.shape[1])
        return vectors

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
