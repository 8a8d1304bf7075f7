"""Trains one BIKAGCN network on one interaction matrix, and exports its embeddings."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fairshelf_model.arrays import Floats, Ints, Mask, rank_within, spans, sum_by, unit
from fairshelf_model.config import RecommenderConfig
from fairshelf_model.library import DAY
from fairshelf_model.propagation import Edges, array, tensor
from fairshelf_model.recommender.bikagcn.embeddings import Embeddings, HistoryEmbeddings, Layer, TableEmbeddings
from fairshelf_model.recommender.bikagcn.neighbours import Neighbours, sample_members
from fairshelf_model.recommender.bikagcn.network import Bikagcn, Layers, ReadingGraph
from fairshelf_model.recommender.interaction_matrix import InteractionMatrix

_LEAST_SOFTMAX_STEPS = 8
_MOST_SOFTMAX_STEPS = 16
_MOST_BPR_STEPS = 64
"""Each step is a pass over the whole graph, so on large data the batch grows instead."""
_NEXT_BOOKS = 10


class Trainer:
    def __init__(
        self,
        config: RecommenderConfig,
        neighbours: Neighbours,
        matrix: InteractionMatrix,
        random: np.random.Generator,
        in_order: bool = False,
    ) -> None:
        """With `in_order`, the softmax loss predicts each reader's next books from their earlier ones."""
        self._in_order = in_order
        self.config, self.neighbours, self.random = config, neighbours, random
        self.network = Bikagcn(
            config.network, neighbours, matrix.shape[0], config.initial_spread, int(random.integers(2**62))
        )
        self.optimiser = torch.optim.Adam(self.network.parameters(), fused=True)
        self.temperature = config.temperature
        self.matrix = matrix
        self._edges = Edges(matrix.readers, matrix.books, matrix.shape)
        self._book_norms = (np.maximum(matrix.book_sizes, 1) ** -self.config.network.damping).astype(np.float32)
        self._log_popularity = tensor(np.log1p(matrix.popularity))
        self._trainable = np.flatnonzero(matrix.reader_sizes > 1)

    def train_epoch(self, temperature: float, lr_multiplier: float) -> None:
        """Makes about one pass over the readers, at `lr_multiplier` times the learning rate."""
        self.temperature = temperature
        self.optimiser.param_groups[0]["lr"] = self.config.learning_rate * lr_multiplier
        if self.config.loss == "bpr":
            steps = min(-(-len(self.matrix) // self.config.batch), _MOST_BPR_STEPS)
            graph = self.reading_graph()
            for edges in np.array_split(self.random.permutation(len(self.matrix)), steps) if steps else ():
                self._step(self._bpr_loss(graph, edges))
        elif len(self._trainable):
            size = min(max(self.config.batch, len(self._trainable) // _MOST_SOFTMAX_STEPS), len(self._trainable))
            for _ in range(max(len(self._trainable) // size, _LEAST_SOFTMAX_STEPS)):
                self._step(self._softmax_loss(np.sort(self.random.choice(self._trainable, size, replace=False))))

    @torch.no_grad()
    def neutral_vectors(self, readers: Ints) -> tuple[Tensor, Tensor]:
        """Returns these readers' queries and all books' reader-neutral vectors, as the index will compare them."""
        graph = self.reading_graph()
        layers = self.network(graph)
        books = self.network.combine(layers.books)
        if layers.readers:
            return self.network.combine(layers.readers)[tensor(readers)], books
        if self._in_order:
            ranks = (self.matrix.reader_sizes[self.matrix.readers] - self._places).astype(np.float32)
            graph = self.reading_graph(self._edge_weights(np.ones(len(ranks), bool)) / ranks)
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
            pooling_weights = np.linalg.norm(books, axis=1) * self._book_norms
            return HistoryEmbeddings(
                np.column_stack([unit(books), popularity]), pooling_weights, array(network.entity_table)
            )
        return TableEmbeddings(
            config=network.config,
            vectors=books,
            book_table=array(network.book_table),
            reader_table=array(network.reader_table) * (self.matrix.reader_sizes > 0)[:, None],
            entity_table=array(network.entity_table),
            relation_table=array(network.relation_table),
            book_norms=self._book_norms,
            neighbours=self.neighbours,
            layers=[
                Layer(
                    books=array(layers.books[layer]),
                    book_messages=array(messages),
                    query_key=array(network.query[layer] @ network.key[layer].T / network.config.dimensions**0.5),
                    gated_value=array(network.gate[layer] * network.value[layer]),
                    transform=array(network.transform[layer]),
                    transform_bias=array(network.transform_bias[layer]),
                )
                for layer, messages in enumerate(layers.book_messages)
            ],
        )

    def _step(self, loss: Tensor) -> None:
        if not loss.isfinite():
            raise FloatingPointError("the loss is not finite")
        torch.autograd.backward(loss)
        self.optimiser.step()
        self.optimiser.zero_grad()

    def _edge_weights(self, visible: Mask) -> Floats:
        """Returns the normalisation of eq. 2 times the feedback weight, or zero on hidden edges."""
        matrix = self.matrix
        sizes = np.maximum(sum_by(matrix.readers, visible, matrix.shape[0]), 1).astype(np.float32)
        weights: Floats = visible * matrix.weights * (sizes**-0.5)[matrix.readers] * self._book_norms[matrix.books]
        return weights

    def reading_graph(self, weights: Floats | None = None) -> ReadingGraph:
        matrix, config = self.matrix, self.config.network
        if weights is None:
            weights = self._edge_weights(np.ones(len(matrix), bool))
        sampled = None
        if "self" in config.attention and len(matrix):
            sampled = tensor(matrix.books[sample_members(matrix.reader_sizes, max(config.neighbours, 1), self.random)])
        return ReadingGraph(
            adjacency=self._edges.weighted(weights),
            is_read=tensor(sum_by(matrix.books, weights, matrix.shape[1])[:, None] > 0),
            has_read=tensor(matrix.reader_sizes[:, None] > 0),
            sampled_books=sampled,
        )

    def _bpr_loss(self, graph: ReadingGraph, edges: Ints) -> Tensor:
        """Returns the BPR loss of eq. 14, with the L2 penalty on only the embeddings that the batch uses."""
        network = self.network
        readers = tensor(self.matrix.readers[edges])
        unread = self.random.integers(self.matrix.shape[1], size=len(edges))
        books = tensor(np.concatenate([self.matrix.books[edges], unread]))
        liked, other = network.pair_scores(network(graph), readers.repeat(2), books).chunk(2)
        penalty = (
            network.reader_table.index_select(0, readers).square().sum()
            + network.book_table.index_select(0, books).square().sum()
            + network.entity_table.index_select(0, network.entities[books].flatten()).square().sum()
            / network.entities.shape[1]
        )
        return functional.softplus(other - liked).mean() + self.config.l2 * penalty / len(edges)

    def _softmax_loss(self, readers: Ints) -> Tensor:
        """Returns the sampled softmax loss for predicting a hidden share of these readers' edges from the rest."""
        matrix = self.matrix
        edges = spans(matrix.offsets[readers], matrix.reader_sizes[readers])
        owners = np.repeat(np.arange(len(readers)), matrix.reader_sizes[readers])
        inputs, targets = self._next_books(edges, owners) if self._in_order else self._random_books(owners)
        hide, show = targets > 0, inputs > 0
        visible = np.ones(len(matrix), bool)
        visible[edges[hide]] = False
        weights = self._edge_weights(visible)
        books = self.network.combine(self.network(self.reading_graph(weights)).books)

        shown = edges[show]
        histories = Edges(owners[show], matrix.books[shown], (len(readers), matrix.shape[1]))
        queries = (
            functional.normalize(histories.weighted(weights[shown] * inputs[show]).to_rows(books)) / self.temperature
        )

        negatives, log_chance = self._negatives()
        chosen = tensor(np.concatenate([negatives, matrix.books[edges[hide]]]))
        parts = [len(negatives), int(hide.sum())]
        negative_books, hidden_books = functional.normalize(books.index_select(0, chosen)).split(parts)
        negative_bias, hidden_bias = (self.network.popularity_weight * self._log_popularity[chosen]).split(parts)
        hidden_owners = tensor(owners[hide])
        log_negatives = torch.addmm(negative_bias - log_chance, queries, negative_books.T).logsumexp(1)
        positives = (queries.index_select(0, hidden_owners) * hidden_books).sum(1) + hidden_bias
        shares = tensor(matrix.weights[edges[hide]] * targets[hide])
        return (functional.softplus(log_negatives.index_select(0, hidden_owners) - positives) * shares).sum() / len(
            readers
        )

    def _random_books(self, owners: Ints) -> tuple[Floats, Floats]:
        """Returns each edge's weight as an input and as a target, with the targets drawn at random."""
        hide = self.random.random(len(owners)) < self.config.hidden_share
        # A long history counts for more than a short one, but not in proportion.
        return (~hide).astype(np.float32), hide / np.sqrt(np.maximum(np.bincount(owners, hide), 1))[owners]

    def _next_books(self, edges: Ints, owners: Ints) -> tuple[Floats, Floats]:
        """Returns the same for a random cut in each history: the books before it predict those just after.

        The k-th book from the cut, on either side, is divided by k.
        """
        sizes = np.bincount(owners)
        after = self._places[edges] - self.random.integers(1, sizes)[owners]
        is_target = (after >= 0) & (after < _NEXT_BOOKS)
        inputs = (after < 0) / np.maximum(-after, 1)
        return inputs.astype(np.float32), is_target / np.maximum(after + 1, 1)

    @cached_property
    def _places(self) -> Ints:
        """Each edge's position in its reader's history. Undated books, and those of one day, are shuffled."""
        days = np.nan_to_num(self.matrix.times // DAY, nan=-1e7)
        return rank_within(self.matrix.readers, days + self.random.random(len(days)))

    def _negatives(self) -> tuple[Ints, Tensor]:
        """Samples the batch's shared negatives, favouring popular books, with the log probability of each."""
        sampling_weights = np.sqrt(self.matrix.book_sizes + 1)
        chance = np.minimum(self.config.negatives * sampling_weights / sampling_weights.sum(), 1)
        drawn = np.flatnonzero(self.random.random(len(chance)) < chance)
        return drawn, tensor(np.log(chance[drawn]))
