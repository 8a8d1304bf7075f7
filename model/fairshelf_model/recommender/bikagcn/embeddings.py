"""A trained BIKAGCN in NumPy, which turns a weighted history into a query and scores books for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fairshelf_model.arrays import Floats, Ints, unit
from fairshelf_model.config import NetworkConfig
from fairshelf_model.recommender.bikagcn.neighbours import Neighbours
from fairshelf_model.recommender.bikagcn.vectors import FoldedIn, both_sides, mean_direction, vectors_of
from fairshelf_model.recommender.feedback import WeightedHistory


class Query(NamedTuple):
    vector: Floats
    """The query vector. Its inner product with a row of `vectors` is the reader-neutral score."""
    messages: Sequence[Floats] = ()
    """The reader's messages (eq. 2) in each layer, if the exact score needs them."""


@dataclass(frozen=True)
class HistoryEmbeddings:
    """The embeddings for `readers="history"`: a reader is a weighted sum of books, and scores are cosines."""

    vectors: Floats
    """Each book's unit vector followed by its popularity term, with shape (books, dim + 1)."""
    pooling_weights: Floats
    """Each book's weight when a history is pooled into a query."""
    entity_table: Floats

    def query(self, history: WeightedHistory, folded: FoldedIn) -> Query:
        return Query(mean_direction(history.books, history.weights, self.vectors, self.pooling_weights, folded))

    def compare(self, query: Query, books: Ints, own: Ints, folded: FoldedIn) -> Floats:
        """Returns a row of the books' scores, then a row of their cosines with each book in `own`."""
        queries, rows = both_sides(query.vector, own, books, self.vectors, folded)
        products: Floats = queries.dot(rows.T)
        return products

    def fold_in(self, unread: Floats) -> tuple[Floats, Floats]:
        """Returns the rows of `vectors` and `pooling_weights` for unread books, given the network's output."""
        return np.pad(unit(unread), ((0, 0), (0, 1))), np.linalg.norm(unread, axis=1)


@dataclass(frozen=True)
class Layer:
    books: Floats
    """The layer's input, (books, dim)."""
    book_messages: Floats
    query_key: Floats
    gated_value: Floats
    transform: Floats
    transform_bias: Floats


@dataclass(frozen=True)
class TableEmbeddings:
    """The embeddings for `readers="table"`: the paper's model, where a book's vector depends on the reader."""

    config: NetworkConfig
    vectors: Floats
    """The reader-neutral book vectors, with shape (books, dim)."""
    book_table: Floats
    reader_table: Floats
    entity_table: Floats
    relation_table: Floats
    book_norms: Floats
    neighbours: Neighbours
    layers: list[Layer]

    def query(self, history: WeightedHistory, folded: FoldedIn) -> Query:
        slots = folded.slots[history.books]
        from_folded = history.weights[slots >= 0] @ folded.vectors[slots[slots >= 0]]
        history = WeightedHistory(history.books[slots < 0], history.weights[slots < 0], history.reader)
        in_table = history.reader is not None and history.reader < len(self.reader_table)
        start = self.reader_table[history.reader] if in_table else np.zeros_like(self.book_table[0])
        vector, messages = self.config.weight_of(0) * start + from_folded, []
        norms = history.weights * self.book_norms[history.books] / max(len(history.books), 1) ** 0.5
        for depth, layer in enumerate(self.layers, 1):
            own = layer.books[history.books]
            state = norms @ own
            messages.append(state)
            if "self" in self.config.attention and len(own):
                state = state + _softmax(own @ (state @ layer.query_key)) @ own @ layer.gated_value
            vector = vector + self.config.weight_of(depth) * state
        return Query(vector.astype(np.float32), messages)

    def compare(self, query: Query, books: Ints, own: Ints, folded: FoldedIn) -> Floats:
        neutral, owned = (vectors_of(rows, self.vectors, folded, 0) for rows in (books, own))
        is_trained = folded.slots[books] < 0
        scores = neutral @ query.vector
        scores[is_trained] = self._exact_scores(query, books[is_trained])
        return np.vstack([scores, unit(owned) @ unit(neutral).T])

    def fold_in(self, unread: Floats) -> tuple[Floats, Floats]:
        return unread, np.ones(len(unread), np.float32)

    def _exact_scores(self, query: Query, books: Ints) -> Floats:
        reader_share, book_share = self.config.attention_shares
        entities = self.entity_table[self.neighbours.entities[books]]  # (books, K, dim)
        weights = self.neighbours.weights[books]
        vectors = self.config.weight_of(0) * self.book_table[books]
        for depth, (layer, reader_message) in enumerate(zip(self.layers, query.messages, strict=True), 1):
            messages = layer.book_messages[books]
            by_relation = (book_share * messages + reader_share * reader_message) @ self.relation_table.T
            logits = np.take_along_axis(by_relation, self.neighbours.relations[books], 1)
            shares = _softmax(logits + np.log(np.maximum(weights, 1e-30))) * weights.sum(1, keepdims=True)
            state = np.einsum("bk,bkd->bd", shares, entities)
            if self.config.aggregator.startswith("gcn"):
                state += messages
            if not self.config.aggregator.endswith("-s"):
                state = np.tanh(state @ layer.transform + layer.transform_bias)
            vectors += self.config.weight_of(depth) * state
        return vectors @ query.vector


Embeddings = HistoryEmbeddings | TableEmbeddings


def _softmax(logits: Floats) -> Floats:
    powers = np.exp(logits - logits.max(-1, keepdims=True))
    shares: Floats = powers / powers.sum(-1, keepdims=True)
    return shares
