"""BIKAGCN: light graph convolution, then knowledge-aware attention. It sees only tensors.

Equation numbers are the paper's. The vectors passed from layer to layer are reader-neutral, and
the reader's term of eq. 3 enters where a layer's output enters the score, in `pair_scores`.
"""

from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn

from fairshelf_model.arrays import offsets_of
from fairshelf_model.config import NetworkConfig
from fairshelf_model.propagation import Adjacency, Bags, tensor
from fairshelf_model.recommender.bikagcn.neighbours import Neighbours


@dataclass(frozen=True)
class ReadingGraph:
    """The reader-book edges that one pass may see."""

    adjacency: Adjacency
    """The (readers, books) matrix, normalised as in eq. 2."""
    is_read: Tensor  # (books, 1)
    has_read: Tensor  # (readers, 1)
    sampled_books: Tensor | None = None  # (readers, K): S_u of eq. 8


@dataclass
class Layers:
    """Each layer's states from one forward pass. The messages are eq. 2's output, before the knowledge-aware step."""

    books: list[Tensor]
    readers: list[Tensor]
    book_messages: list[Tensor] = field(default_factory=list)
    reader_messages: list[Tensor] = field(default_factory=list)


class Bikagcn(nn.Module):
    def __init__(
        self, config: NetworkConfig, neighbours: Neighbours, reader_count: int, spread: float | None, seed: int
    ) -> None:
        super().__init__()
        self.config = config
        size = config.dimensions
        # Networks are made in several threads at once, so torch's shared generator would not repeat.
        generator = torch.Generator(torch.get_default_device()).manual_seed(seed)

        def table(rows: int) -> nn.Parameter:
            values = torch.empty(rows, size)
            if spread is None:
                return nn.Parameter(nn.init.xavier_uniform_(values, generator=generator))
            return nn.Parameter(nn.init.normal_(values, std=spread, generator=generator))

        self.book_table = table(len(neighbours.entities))
        self.reader_table = table(max(reader_count, 1) if config.readers == "table" else 1)
        self.entity_table = table(int(neighbours.entities.max()) + 1)
        self.relation_table = table(int(neighbours.relations.max()) + 1)
        self.popularity_weight = nn.Parameter(torch.tensor(0.5))

        # A random value matrix drowns the reader's vector: start at the identity, behind a gate.
        identities = torch.eye(size).repeat(config.layers, 1, 1)
        self.query, self.key, self.value = (nn.Parameter(identities.clone()) for _ in range(3))
        self.gate = nn.Parameter(torch.zeros(config.layers))
        self.transform = nn.Parameter(torch.empty(config.layers, size, size))
        self.transform_bias = nn.Parameter(torch.zeros(config.layers, size))
        for matrix in self.transform.data:
            nn.init.xavier_uniform_(matrix, generator=generator)

        self.entities = tensor(neighbours.entities)
        self.relations = tensor(neighbours.relations)
        self.neighbour_weights = tensor(neighbours.weights)
        used = neighbours.weights > 0
        self._used = tensor(np.flatnonzero(used))
        self._used_offsets = tensor(offsets_of(used.sum(1)))
        self._used_entities = tensor(neighbours.entities[used])

    def forward(self, graph: ReadingGraph) -> Layers:
        from_table = self.config.readers == "table"
        layers = Layers(
            # An unread book's vector comes from its entities alone, exactly as a folded-in book's does.
            books=[self.book_table if from_table else self.book_table * graph.is_read],
            readers=[self.reader_table] if from_table else [],
        )
        for layer in range(self.config.layers):
            books = layers.books[-1]
            reader_messages = graph.adjacency.to_rows(books)
            book_messages = graph.adjacency.to_columns(layers.readers[-1] if from_table else reader_messages)
            layers.reader_messages.append(reader_messages)
            layers.book_messages.append(book_messages)
            layers.books.append(self._aggregate(layer, book_messages, self._neighbourhoods(book_messages)))
            if from_table:
                layers.readers.append(self._self_attend(layer, reader_messages, books, graph))
        return layers

    def combine(self, states: list[Tensor]) -> Tensor:
        """Returns the weighted sum of the layers' states (eq. 12)."""
        total = states[0] * self.config.weight_of(0)
        for layer, state in enumerate(states[1:], 1):
            total.add_(state, alpha=self.config.weight_of(layer))
        return total

    def pair_scores(self, layers: Layers, readers: Tensor, books: Tensor) -> Tensor:
        """Scores (reader, book) pairs by eq. 13, including the reader's term of eq. 3."""
        reader_share, book_share = self.config.attention_shares
        entities = self.entity_table.index_select(0, self.entities[books].flatten())
        entities = entities.view(len(books), -1, self.config.dimensions)  # (pairs, K, dim)
        states = [layers.books[0].index_select(0, books)]
        for layer, book_messages in enumerate(layers.book_messages):
            messages = book_messages.index_select(0, books)
            queries = book_share * messages + reader_share * layers.reader_messages[layer].index_select(0, readers)
            shares = self._attend(queries, self.relations[books], self.neighbour_weights[books])
            states.append(self._aggregate(layer, messages, (shares[:, :, None] * entities).sum(1)))
        reader_vectors = self.combine([state.index_select(0, readers) for state in layers.readers])
        return (reader_vectors * self.combine(states)).sum(1)

    def _attend(self, queries: Tensor, relations: Tensor, weights: Tensor) -> Tensor:
        """Divides each book's total neighbour weight among its neighbours by attention (eq. 3 and 5)."""
        logits = (queries @ self.relation_table.T).gather(1, relations)
        return (logits + weights.clamp_min(1e-30).log()).softmax(1) * weights.sum(1, keepdim=True)

    def _neighbourhoods(self, messages: Tensor) -> Tensor:
        """Returns every book's reader-neutral neighbourhood vector (eq. 4)."""
        shares = self.neighbour_weights
        if book_share := self.config.attention_shares[1]:
            shares = self._attend(book_share * messages, self.relations, shares)
        weights = shares.flatten().index_select(0, self._used)
        return Bags(self._used_offsets, self._used_entities, weights).sum(self.entity_table)

    def _aggregate(self, layer: int, messages: Tensor, neighbourhood: Tensor) -> Tensor:
        """Merges messages and neighbourhood by eq. 10 or 11, or by one of the two aggregators that they simplify."""
        merged = messages + neighbourhood if self.config.aggregator.startswith("gcn") else neighbourhood
        if self.config.aggregator.endswith("-s"):
            return merged
        return torch.tanh(merged @ self.transform[layer] + self.transform_bias[layer])

    def _self_attend(self, layer: int, messages: Tensor, books: Tensor, graph: ReadingGraph) -> Tensor:
        """Applies self-attention over K of the reader's own books (eq. 6 to 9)."""
        if graph.sampled_books is None:
            return messages
        own = books.index_select(0, graph.sampled_books.flatten()).view(*graph.sampled_books.shape, -1)
        # The key and value matrices are applied once for each reader, not once for each book.
        queries: Tensor = messages @ self.query[layer] @ self.key[layer].T / self.config.dimensions**0.5
        shares = (own * queries[:, None]).sum(2).softmax(1)  # (readers, K)
        attended = (shares[:, :, None] * own).sum(1) @ self.value[layer]
        return messages + self.gate[layer] * graph.has_read * attended
