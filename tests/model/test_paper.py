"""The network against a slow, literal transcription of the paper's equations, and against its NumPy twin."""

import numpy as np
import pytest
import torch

from fairshelf_model.config import PRESETS, NetworkConfig, RecommenderConfig
from fairshelf_model.library import KnowledgeGraph
from fairshelf_model.recommender.bikagcn.neighbours import choose_neighbours
from fairshelf_model.recommender.bikagcn.trainer import Trainer
from fairshelf_model.recommender.bikagcn.vectors import FoldedIn
from fairshelf_model.recommender.feedback import WeightedHistory
from fairshelf_model.recommender.interaction_matrix import InteractionMatrix

READERS, BOOKS, ENTITIES, K, DIMENSIONS = 5, 7, 6, 3, 4
PAPER = PRESETS["paper"].recommender
VARIANTS = [
    {},
    *({"aggregator": name} for name in ("neighbor-s", "gcn", "neighbor")),
    *({"attention": name} for name in ("none", "ir", "ur", "ur+ir")),
    *({"layers": count} for count in (0, 1, 4)),
    {"neighbours": 0, "attention": "none", "layer_weights": "equal"},
]


def trainer_with(config):
    """Every reader has exactly K books, so sampling K of them is the whole history."""
    random = np.random.default_rng(0)
    torch.manual_seed(0)
    books = np.concatenate([random.choice(BOOKS, K, replace=False) for _ in range(READERS)])
    matrix = InteractionMatrix(
        np.repeat(np.arange(READERS), K), books, np.ones(len(books), "f4"), np.zeros(len(books)), (READERS, BOOKS)
    )
    links = random.random((BOOKS, ENTITIES)) < 0.5
    links[0] = False
    graph = KnowledgeGraph(
        BOOKS, *links.nonzero(), random.integers(3, size=links.sum()), np.arange(ENTITIES), np.zeros(ENTITIES, bool)
    )
    trainer = Trainer(config, choose_neighbours(graph, config.network, random), matrix, random)
    for parameter in trainer.network.parameters():
        parameter.data = torch.randn_like(parameter) / 2
    return trainer


def softmax(values):
    return np.exp(values) / np.exp(values).sum()


def literal_score(trainer, reader, book):
    config, neighbours = trainer.config.network, trainer.neighbours
    weights = {name: value.detach().double().numpy() for name, value in trainer.network.named_parameters()}
    books_of = [trainer.matrix.of_reader(u).books.tolist() for u in range(READERS)]
    readers_of = [[u for u in range(READERS) if i in books_of[u]] for i in range(BOOKS)]
    alpha, beta = {"none": (0, 0), "ir": (0, 1), "ur": (1, 0)}.get(config.attention, (0.5, 0.5))
    zero = np.zeros(DIMENSIONS)

    def knowledge_layer(layer, i, e_i, e_u):
        e_s = zero
        if neighbours.weights[i].any():
            relations = weights["relation_table"][neighbours.relations[i]]
            omega = softmax(np.array([alpha * e_u @ r + beta * e_i @ r for r in relations]))  # eq. 3, 5
            e_s = sum(
                w * weights["entity_table"][e] for w, e in zip(omega, neighbours.entities[i], strict=True)
            )  # eq. 4
        merged = e_i + e_s if config.aggregator in ("gcn-s", "gcn") else e_s  # eq. 10, 11
        if config.aggregator in ("gcn", "neighbor"):
            return np.tanh(merged @ weights["transform"][layer] + weights["transform_bias"][layer])
        return merged

    def self_attention(layer, u, e_u, e_books):
        if "self" not in config.attention:
            return e_u
        query, own = e_u @ weights["query"][layer], [e_books[i] for i in books_of[u]]  # eq. 6
        omega = softmax(np.array([query @ (e @ weights["key"][layer]) / DIMENSIONS**0.5 for e in own]))  # eq. 7, 8
        return e_u + weights["gate"][layer] * sum(
            w * e @ weights["value"][layer] for w, e in zip(omega, own, strict=True)
        )  # eq. 9

    def norm(u, i):
        return (len(books_of[u]) * len(readers_of[i])) ** -0.5

    e_readers, e_books = weights["reader_table"], weights["book_table"]
    reader_layers, book_layers = [e_readers[reader]], [e_books[book]]
    for layer in range(config.layers):
        lgc_readers = [sum((norm(u, i) * e_books[i] for i in books_of[u]), zero) for u in range(READERS)]  # eq. 2
        lgc_books = [sum((norm(u, i) * e_readers[u] for u in readers_of[i]), zero) for i in range(BOOKS)]
        e_readers = [self_attention(layer, u, lgc_readers[u], e_books) for u in range(READERS)]
        e_books = [knowledge_layer(layer, i, lgc_books[i], zero) for i in range(BOOKS)]
        reader_layers.append(e_readers[reader])
        book_layers.append(knowledge_layer(layer, book, lgc_books[book], lgc_readers[reader]))
    shares = [
        1 / (layer + 1) if config.layer_weights == "harmonic" else 1 / (config.layers + 1)
        for layer in range(config.layers + 1)
    ]
    return np.dot(shares, reader_layers) @ np.dot(shares, book_layers)  # eq. 12, 13


def paper_trainer(**changes):
    shape = PAPER.network.model_copy(update={"dimensions": DIMENSIONS, "neighbours": K, **changes})
    return trainer_with(PAPER.model_copy(update={"network": shape}))


def served_scores(served, weighted, books):
    folded = FoldedIn.none(served.vectors)
    return served.compare(served.query(weighted, folded), books, books[:0], folded)[0]


@pytest.mark.parametrize("changes", VARIANTS, ids=str)
def test_torch_and_numpy_both_follow_the_equations(changes):
    trainer = paper_trainer(**changes)
    expected = np.array([[literal_score(trainer, u, i) for i in range(BOOKS)] for u in range(READERS)])

    readers, books = map(torch.tensor, np.divmod(np.arange(READERS * BOOKS), BOOKS))
    trained = trainer.network.pair_scores(trainer.network(trainer.reading_graph()), readers, books)
    np.testing.assert_allclose(trained.detach().view(READERS, BOOKS), expected, rtol=1e-4, atol=1e-5)

    served = trainer.export()
    for reader in range(READERS):
        for books in (np.arange(BOOKS), np.array([2])):
            scores = served_scores(served, trainer.matrix.of_reader(reader), books)
            np.testing.assert_allclose(scores, expected[reader, books], rtol=1e-4, atol=1e-5)


def test_a_reader_outside_the_table_starts_from_zero():
    trainer = paper_trainer()
    served, inside = trainer.export(), trainer.matrix.of_reader(1)
    folded = FoldedIn.none(served.vectors)
    for key in (None, READERS + 3):
        outside = served.query(WeightedHistory(inside.books, inside.weights, key), folded)
        np.testing.assert_allclose(
            served.query(inside, folded).vector - outside.vector, served.reader_table[1], atol=1e-5
        )


def test_the_default_presets_numpy_scores_equal_torchs():
    trainer = trainer_with(RecommenderConfig(network=NetworkConfig(dimensions=DIMENSIONS, attention="ir")))
    queries, books = trainer.neutral_vectors(np.arange(READERS))
    served = trainer.export()
    scores = [served_scores(served, trainer.matrix.of_reader(u), np.arange(BOOKS)) for u in range(READERS)]
    np.testing.assert_allclose(scores, queries @ books.T, atol=1e-5)


def test_the_hand_written_gradient_of_propagation_is_right():
    adjacency = paper_trainer().reading_graph().adjacency
    table, upstream = torch.randn(BOOKS, 2, requires_grad=True), torch.randn(READERS, 2)
    (adjacency.to_rows(table) * upstream).sum().backward()
    torch.testing.assert_close(table.grad, adjacency.to_rows(torch.eye(BOOKS)).T @ upstream)
