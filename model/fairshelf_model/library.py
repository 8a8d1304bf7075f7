"""The models' training data. Books and readers are row numbers here; their ids stay in the service."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np

from fairshelf_model.arrays import Floats, Ints, Mask

DAY = 86_400.0
"""A day in seconds. What a reader takes in one day, in UTC, is a visit."""

Progress = Callable[[str, float], None]
"""A callback that takes the current stage's name and the share of the whole job done, from 0 to 1."""


class Kind(IntEnum):
    """The kind of an interaction, in order of strength. Of two events at the same moment, the stronger wins."""

    VIEW = 0
    WANT = 1
    DISMISS = 2
    READ = 3


@dataclass(frozen=True)
class Ratings:
    """Ratings as parallel arrays, ordered by reader, with at most one entry for a reader and a book."""

    readers: Ints
    books: Ints
    stars: Floats

    def __len__(self) -> int:
        return len(self.books)

    def __getitem__(self, chosen: Mask | Ints | slice) -> Self:
        return type(self)(*(column[chosen] for column in vars(self).values()))

    @classmethod
    def joined(cls, pieces: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(piece).values() for piece in pieces), strict=True)))

    def pairs(self) -> Ints:
        """Returns an integer key for each (reader, book) pair."""
        pairs: Ints = self.readers.astype(np.int64) << 32 | self.books
        return pairs

    def of_reader(self, reader: int) -> Self:
        start, end = self.readers.searchsorted(np.array([reader, reader + 1], self.readers.dtype))
        return self[start:end]


@dataclass(frozen=True)
class Interactions(Ratings):
    """Interactions of every kind, oldest first for each reader. `stars` is NaN where there is no rating."""

    kinds: Ints
    times: Floats
    """Seconds since 1970; NaN where undated."""
    rated_times: Floats

    def had(self) -> Ints:
        """Returns the books that a list must exclude: all except those that were only viewed."""
        return self.books.compress(self.kinds != Kind.VIEW.value)

    def read(self) -> Ints:
        return self.books.compress(self.kinds == Kind.READ.value)

    def ratings(self) -> Ratings:
        rated = ~np.isnan(self.stars)
        return Ratings(self.readers[rated], self.books[rated], self.stars[rated])


@dataclass(frozen=True)
class KnowledgeGraph:
    """Links from books to entities, ordered by book, with each pair listed once."""

    book_count: int
    books: Ints
    entities: Ints
    relations: Ints
    entity_keys: Ints
    """A sorted hash of each entity's name, by which a book added later finds its entities."""
    imported: Mask
    """Marks the entities from imported triples, whose links survive an edit of the book."""

    @property
    def entity_count(self) -> int:
        return len(self.entity_keys)

    @property
    def relation_count(self) -> int:
        return int(self.relations.max(initial=0)) + 1

    def entity_sizes(self) -> Ints:
        return np.bincount(self.entities, minlength=self.entity_count)

    def __getitem__(self, links: Mask) -> Self:
        return replace(
            self,
            books=self.books[links],
            entities=self.entities[links],
            relations=self.relations[links],
        )

    def shared(self) -> Self:
        """Returns the graph without the entities that have only one book, since they connect nothing."""
        links = self[self.entity_sizes()[self.entities] > 1]
        kept, entities = np.unique(links.entities, return_inverse=True)
        return replace(links, entities=entities, entity_keys=self.entity_keys[kept], imported=self.imported[kept])


@dataclass(frozen=True)
class Contents:
    """The words and the series of some books. The arrays have an entry for each of those books, in order."""

    title_words: KnowledgeGraph
    words: KnowledgeGraph
    """The words of the title, the authors and the subjects."""
    series: Ints
    """A hash of the series' name, or zero for a book with no numbered place in one."""
    positions: Floats


class Loans(NamedTuple):
    """Reads without their readers."""

    books: Ints = np.zeros(0, np.int32)
    times: Floats = np.zeros(0)
    counts: Floats = np.zeros(0)


class MostRead(NamedTuple):
    """The merged works whose most read edition is not their lead, and those editions."""

    works: Ints = np.zeros(0, np.int32)
    editions: Ints = np.zeros(0, np.int32)


@dataclass(frozen=True)
class Library:
    reader_count: int
    interactions: Interactions
    graph: KnowledgeGraph
    """The recommender's knowledge graph."""
    traits: KnowledgeGraph
    """The rating model's graph: `graph` plus other predictors of a book's rating, such as title words."""
    contents: Contents
    anonymous: Loans = field(default_factory=Loans)
    most_read: MostRead = field(default_factory=MostRead)

    @property
    def book_count(self) -> int:
        return self.graph.book_count

    def loans(self) -> Loans:
        """Returns every read, anonymous or not."""
        reads = self.interactions[self.interactions.kinds == Kind.READ]
        books, times, counts = self.anonymous
        return Loans(
            np.append(reads.books, books), np.append(reads.times, times), np.append(np.ones(len(reads)), counts)
        )
