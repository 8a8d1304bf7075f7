"""Folds in books that were added or edited after training, from their entities alone."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy import sparse

from fairshelf_model.arrays import Csr, Floats, Ints, Mask, sum_by
from fairshelf_model.config import NetworkConfig
from fairshelf_model.graph_matrix import padded_matrix
from fairshelf_model.library import Contents, KnowledgeGraph
from fairshelf_model.recommender.bikagcn.vectors import FoldedIn
from fairshelf_model.recommender.candidates.path_tables import PathTables, entity_weights
from fairshelf_model.recommender.candidates.retriever import Retriever
from fairshelf_model.recommender.ranking.features.book import unread_book_features
from fairshelf_model.recommender.recommender import Recommender
from fairshelf_model.recommender.scorer import Scorer
from fairshelf_model.trending import LiveTrending


@dataclass(frozen=True)
class FoldIn:
    """A trained recommender and its index, with the books folded in so far."""

    recommender: Recommender
    config: NetworkConfig
    index: Retriever
    folded: FoldedIn
    trending: LiveTrending
    new_entities: dict[int, int] = field(default_factory=dict)

    @classmethod
    def as_trained(
        cls, recommender: Recommender, config: NetworkConfig, index: Retriever, trending: LiveTrending
    ) -> Self:
        return cls(recommender, config, index, FoldedIn.none(recommender.embeddings.vectors), trending)

    def scorer(self) -> Scorer:
        return Scorer(self.recommender, self.index, self.folded, trending=self.trending)

    def with_contents(self, books: Ints, contents: Contents) -> Self:
        """Returns a copy with these books' words and series updated. Follow it with `with_books`."""
        tables = self.recommender.contents
        return replace(
            self, recommender=replace(self.recommender, contents=tables and tables.with_books(books, contents))
        )

    def with_books(self, books: Ints, links: KnowledgeGraph) -> Self:
        """Returns a copy with these books added or updated.

        `books` must be sorted and include every new book, and `links` holds their links in the catalogue.
        """
        model, count = self.recommender, links.book_count
        known = len(model.popularity)
        added = count - known
        entities, new_entities = self._entity_rows(links.entity_keys)
        shape = count, len(model.entities.keys) + len(new_entities)
        old = padded_matrix(model.paths.entities_of, shape)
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
        paths = PathTables(
            model.paths.co_read._replace(offsets=np.pad(model.paths.co_read.offsets, (0, added), "edge")),
            Csr.of(graph),
            Csr.of((padded_matrix(model.paths.books_of, shape[::-1]) + gained).tocsr()),
            weights,
        )
        popularity = np.pad(model.popularity, (0, added))
        features = np.concatenate([model.book_features, self._book_features(graph[known:], sizes)])

        # A book that has readers keeps its trained vector.
        to_fold = books[(popularity[books] == 0) & ((books >= known) | (np.diff(difference.indptr)[books] > 0))]
        return replace(
            self,
            recommender=replace(model, popularity=popularity, book_features=features, paths=paths),
            folded=self._with_folded_in(to_fold, self._from_entities(graph[to_fold], sizes), count),
            new_entities=new_entities,
        )

    def as_unread(self, books: Ints, ignored: Mask) -> tuple[Floats, Floats, Floats]:
        """Returns the vectors, pooling weights and features that these trained books would have with no readers.

        The vectors leave out the `ignored` entities.
        """
        model = self.recommender
        links = padded_matrix(model.paths.entities_of, (len(model.popularity), len(model.entities.keys)))[books]
        sizes = np.maximum(model.entities.sizes, 1)
        vectors, pooling_weights = model.embeddings.fold_in(self._from_entities((links * ~ignored).tocsr(), sizes))
        return vectors.astype(np.float32), pooling_weights.astype(np.float32), self._book_features(links, sizes)

    def _with_folded_in(self, books: Ints, embeddings: Floats, book_count: int) -> FoldedIn:
        kept, (vectors, pooling_weights) = (
            ~np.isin(self.folded.books, books),
            self.recommender.embeddings.fold_in(embeddings),
        )
        every = np.concatenate([self.folded.books[kept], books], dtype=np.int32)
        slots = np.full(book_count, -1, np.int32)
        slots[every] = np.arange(len(every))
        return FoldedIn(
            slots,
            every,
            np.concatenate([self.folded.vectors[kept], vectors], dtype=np.float32),
            np.concatenate([self.folded.pooling_weights[kept], pooling_weights], dtype=np.float32),
        )

    def _entity_rows(self, keys: Ints) -> tuple[Ints, dict[int, int]]:
        known, new = self.recommender.entities.keys, dict(self.new_entities)
        rows = known.searchsorted(keys)
        for place in np.flatnonzero(~np.isin(keys, known)):
            rows[place] = new.setdefault(int(keys[place]), len(known) + len(new))
        return rows, new

    def _from_entities(self, links: sparse.csr_array, sizes: Ints) -> Floats:
        """Returns the network's output for books with no readers, leaving out attention."""
        links.eliminate_zeros()
        config, cells = self.config, links.tocoo()
        entities, columns = np.unique(cells.col, return_inverse=True)
        table = self._entity_vectors(entities, sizes)
        has_vector = np.count_nonzero(table, 1)[columns] > 0
        books, columns = cells.row[has_vector], columns[has_vector]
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
        """Returns each entity's vector, or zero if the network takes no messages from it.

        A new shared entity gets a random vector, which keeps its books close together.
        """
        rows, table = self.recommender.entities.table_rows, self.recommender.embeddings.entity_table
        vectors, known = np.zeros((len(entities), table.shape[1]), np.float32), np.flatnonzero(entities < len(rows))
        has_vector = known[rows[entities[known]] >= 0]
        vectors[has_vector] = table[rows[entities[has_vector]]]
        for place in np.flatnonzero((entities >= len(rows)) & (sizes[entities] > 1)):
            vectors[place] = np.random.default_rng(int(entities[place])).normal(0, table[:100].std(), table.shape[1])
        return vectors

    def _book_features(self, links: sparse.csr_array, sizes: Ints) -> Floats:
        """Returns the features of unread books: zero for what readers supply, and typical values for the rest."""
        model = self.recommender
        return unread_book_features(model.book_feature_names, model.book_features, links @ (sizes > 1).astype(float))


def _ones(cells: tuple[Ints, Ints], shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(cells[0]), np.float32), cells), shape)
