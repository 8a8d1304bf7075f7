"""One BIKAGCN being trained on one set of edges: its steps, its losses and its export."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fairshelf_model.arrays import Floats, Ints, Mask, spans, sum_by, unit
from fairshelf_model.config import RecommenderConfig
from fairshelf_model.optimiser import Adam
from fairshelf_model.propagation import Edges, array, tensor
from fairshelf_model.recommender.embeddings import Embeddings, HistoryEmbeddings, Layer, TableEmbeddings
from fairshelf_model.recommender.likes import Likes
from fairshelf_model.recommender.neighbours import Neighbours, sample_members
from fairshelf_model.recommender.network import Bikagcn, Layers, ReadingGraph

_LEAST_SOFTMAX_STEPS = 8
_MOST_SOFTMAX_STEPS = 16
_MOST_BPR_STEPS = 64
"""Each step is a pass over the whole graph, so on large data the batch grows instead."""


class Learner:
    def __init__(
        self, config: RecommenderConfig, neighbours: Neighbours, likes: Likes, random: np.random.Generator
    ) -> None:
        self.config, self.neighbours, self.random = config, neighbours, random
        self.network = Bikagcn(
            config.network, neighbours, likes.shape[0], config.initial_spread, int(random.integers(2**62))
        )
        self.optimiser = Adam(self.network.parameters())
        self.temperature = config.temperature
        self.likes = likes
        self._edges = Edges(likes.readers, likes.books, likes.shape)
        self._book_norms = (np.maximum(likes.book_sizes, 1) ** -self.config.network.damping).astype(np.float32)
        self._log_popularity = tensor(np.log1p(likes.popularity))
        self._teaching = np.flatnonzero(likes.reader_sizes > 1)

    def train_round(self, temperature: float, pace: float) -> None:
        """About one pass over the readers, at `pace` times the learning rate."""
        self.temperature = temperature
        self._rate = self.config.learning_rate * pace
        if self.config.loss == "bpr":
            steps = min(-(-len(self.likes) // self.config.batch), _MOST_BPR_STEPS)
            graph = self.reading_graph()
            for edges in np.array_split(self.random.permutation(len(self.likes)), steps) if steps else ():
                self._descend(self._bpr_loss(graph, edges))
        elif len(self._teaching):
            size = min(max(self.config.batch, len(self._teaching) // _MOST_SOFTMAX_STEPS), len(self._teaching))
            for _ in range(max(len(self._teaching) // size, _LEAST_SOFTMAX_STEPS)):
                self._descend(self._softmax_loss(np.sort(self.random.choice(self._teaching, size, replace=False))))

    @torch.no_grad()
    def neutral_vectors(self, readers: Ints) -> tuple[Tensor, Tensor]:
        """Queries for these readers and vectors for all books, as the index will compare them."""
        graph = self.reading_graph()
        layers = self.network(graph)
        books = self.network.combine(layers.books)
        if layers.readers:
            return self.network.combine(layers.readers)[tensor(readers)], books
        queries = functional.normalize(graph.adjacency.to_rows(books)[tensor(readers)])
        popularity = self.temperature * self.network.popularity_weight * self._log_popularity
        return functional.pad(queries, (0, 1), value=1), torch.column_stack([functional.normalize(books), popularity])

    @torch.no_grad()
    def export(self) -> Embeddings:
        network = self.network
        layers: Layers = network(self.reading_graph())
        books = array(network.combine(layers.books))
        if not layers.readers:
            popularity = array(self.temperature * network.popularity_weight * self._log_popularity)
            pull = np.linalg.norm(books, axis=1) * self._book_norms
            return HistoryEmbeddings(np.column_stack([unit(books), popularity]), pull, array(network.entity_table))
        return TableEmbeddings(
            config=network.config,
            vectors=books,
            book_table=array(network.book_table),
            reader_table=array(network.reader_table) * (self.likes.reader_sizes > 0)[:, None],
            entity_table=array(network.entity_table),
            relation_table=array(network.relation_table),
            book_norms=self._book_norms,
            neighbours=self.neighbours,
            layers=[
                Layer(
                    books=array(layers.books[layer]),
                    heard_by_books=array(heard),
                    query_key=array(network.query[layer] @ network.key[layer].T / network.config.dimensions**0.5),
                    gated_value=array(network.gate[layer] * network.value[layer]),
                    transform=array(network.transform[layer]),
                    transform_bias=array(network.transform_bias[layer]),
                )
                for layer, heard in enumerate(layers.heard_by_books)
            ],
        )

    def _descend(self, loss: Tensor) -> None:
        if not loss.isfinite():
            raise FloatingPointError("the loss is not finite")
        torch.autograd.backward(loss)
        self.optimiser.step(self._rate)

    def _edge_weights(self, visible: Mask) -> Floats:
        """The normalisation of eq. 2, times the liking; zero on hidden edges."""
        likes = self.likes
        sizes = np.maximum(sum_by(likes.readers, visible, likes.shape[0]), 1).astype(np.float32)
        weights: Floats = visible * likes.liking * (sizes**-0.5)[likes.readers] * self._book_norms[likes.books]
        return weights

    def reading_graph(self, weights: Floats | None = None) -> ReadingGraph:
        likes, config = self.likes, self.config.network
        if weights is None:
            weights = self._edge_weights(np.ones(len(likes), bool))
        sampled = None
        if "self" in config.attention and len(likes):
            sampled = tensor(likes.books[sample_members(likes.reader_sizes, max(config.neighbours, 1), self.random)])
        return ReadingGraph(
            adjacency=self._edges.weighted(weights),
            is_read=tensor(sum_by(likes.books, weights, likes.shape[1])[:, None] > 0),
            has_read=tensor(likes.reader_sizes[:, None] > 0),
            sampled_books=sampled,
        )

    def _bpr_loss(self, graph: ReadingGraph, edges: Ints) -> Tensor:
        """Eq. 14, with the penalty on the embeddings that the batch uses."""
        network = self.network
        readers = tensor(self.likes.readers[edges])
        unread = self.random.integers(self.likes.shape[1], size=len(edges))
        books = tensor(np.concatenate([self.likes.books[edges], unread]))
        liked, other = network.pair_scores(network(graph), readers.repeat(2), books).chunk(2)
        penalty = (
            network.reader_table.index_select(0, readers).square().sum()
            + network.book_table.index_select(0, books).square().sum()
            + network.entity_table.index_select(0, network.entities[books].flatten()).square().sum()
            / network.entities.shape[1]
        )
        return functional.softplus(other - liked).mean() + self.config.l2 * penalty / len(edges)

    def _softmax_loss(self, readers: Ints) -> Tensor:
        """Hides a share of these readers' edges, and predicts them from the rest."""
        likes = self.likes
        edges = spans(likes.offsets[readers], likes.reader_sizes[readers])
        owners = np.repeat(np.arange(len(readers)), likes.reader_sizes[readers])
        hide = self.random.random(len(edges)) < self.config.hidden_share
        visible = np.ones(len(likes), bool)
        visible[edges[hide]] = False
        weights = self._edge_weights(visible)
        books = self.network.combine(self.network(self.reading_graph(weights)).books)

        shown = edges[~hide]
        histories = Edges(owners[~hide], likes.books[shown], (len(readers), likes.shape[1]))
        queries = functional.normalize(histories.weighted(weights[shown]).to_rows(books)) / self.temperature

        negatives, log_chance = self._negatives()
        chosen = tensor(np.concatenate([negatives, likes.books[edges[hide]]]))
        parts = [len(negatives), int(hide.sum())]
        negative_books, hidden_books = functional.normalize(books.index_select(0, chosen)).split(parts)
        negative_bias, hidden_bias = (self.network.popularity_weight * self._log_popularity[chosen]).split(parts)
        asking = tensor(owners[hide])
        rest = torch.addmm(negative_bias - log_chance, queries, negative_books.T).logsumexp(1)
        found = (queries.index_select(0, asking) * hidden_books).sum(1) + hidden_bias
        # A long history counts for more than a short one, but not in proportion.
        shares = tensor(likes.liking[edges[hide]] / np.sqrt(np.bincount(owners[hide])[owners[hide]]))
        return (functional.softplus(rest.index_select(0, asking) - found) * shares).sum() / len(readers)

    def _negatives(self) -> tuple[Ints, Tensor]:
        """Books shared by the batch, leaning to the popular, with the log chance of drawing each."""
        appeal = np.sqrt(self.likes.book_sizes + 1)
        chance = np.minimum(self.config.negatives * appeal / appeal.sum(), 1)
        drawn = np.flatnonzero(self.random.random(len(chance)) < chance)
        return drawn, tensor(np.log(chance[drawn]))
