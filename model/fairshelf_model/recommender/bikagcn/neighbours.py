"""Chooses the K entities that send messages to each book in the knowledge-aware layer."""

from dataclasses import dataclass

import numpy as np

from fairshelf_model.arrays import Floats, Ints, offsets_of, rank_within, unit
from fairshelf_model.config import NetworkConfig
from fairshelf_model.constants import RECOMMENDER
from fairshelf_model.library import KnowledgeGraph


@dataclass(frozen=True)
class Neighbours:
    """Each book's sampled entities, S_i in eq. 4. Each array is (books, K), and an unused slot has weight zero."""

    entities: Ints
    relations: Ints
    weights: Floats


def choose_neighbours(graph: KnowledgeGraph, config: NetworkConfig, random: np.random.Generator) -> Neighbours:
    if config.neighbours == 0 or len(graph.books) == 0:
        nothing = np.zeros((graph.book_count, 1), np.int32)
        return Neighbours(nothing, nothing, nothing.astype(np.float32))
    if config.sampling == "uniform":
        links, weights = _uniform(graph, config.neighbours, random)
    else:
        links, weights = _rarest(graph, config.neighbours)
    return Neighbours(graph.entities[links], graph.relations[links], (config.graph_weight * weights).astype(np.float32))


def _uniform(graph: KnowledgeGraph, count: int, random: np.random.Generator) -> tuple[Ints, Floats]:
    sizes = np.bincount(graph.books, minlength=graph.book_count)
    links = sample_members(sizes, count, random)
    return links, np.repeat((sizes > 0)[:, None] / count, count, 1)


def _rarest(graph: KnowledgeGraph, count: int) -> tuple[Ints, Floats]:
    sizes = graph.entity_sizes()[graph.entities]
    places = rank_within(graph.books, sizes)
    kept = np.flatnonzero(places < count)
    shape = graph.book_count, int(places[kept].max()) + 1
    links, weights = np.zeros(shape, np.int64), np.zeros(shape)
    links[graph.books[kept], places[kept]] = kept
    weights[graph.books[kept], places[kept]] = sizes[kept] ** -RECOMMENDER.degree_damping
    return links, unit(weights)


def sample_members(sizes: Ints, count: int, random: np.random.Generator) -> Ints:
    """Samples `count` positions from each consecutive group, with repeats only if the group is smaller.

    An empty group gets position zero, which the caller gives no weight.
    """
    offsets = offsets_of(sizes)
    shuffled = np.argsort(np.repeat(np.arange(len(sizes)), sizes) + random.random(offsets[-1]))
    places = offsets[:-1, None] + np.arange(count) % np.maximum(sizes, 1)[:, None]
    return np.append(shuffled, 0)[np.where(sizes[:, None] > 0, places, -1)]
