"""The tables made from books' words and series. A book that is added or edited after training is folded into them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from fairshelf_model.arrays import Csr, Floats, Ints, rank_within, sum_by
from fairshelf_model.graph_matrix import padded_matrix
from fairshelf_model.library import Contents, KnowledgeGraph

_BOOKS_OF_WORD = 50


@dataclass(frozen=True)
class TfIdf:
    keys: Ints
    """A sorted hash of each word."""
    idf: Floats
    words_of: Csr
    """Each book's TF-IDF vector, of length one."""
    books_of: Csr
    """For each word, the books in which it weighs most."""

    @classmethod
    def of(cls, words: KnowledgeGraph) -> Self:
        idf = np.log((words.book_count + 1) / np.maximum(words.entity_sizes(), 1)).astype(np.float32)
        weights, shape = _normalised(words, idf), (words.book_count, words.entity_count)
        kept = rank_within(words.entities, -weights) < _BOOKS_OF_WORD
        words_of = sparse.csr_array((weights, (words.books, words.entities)), shape)
        books_of = sparse.csr_array((weights[kept], (words.entities[kept], words.books[kept])), shape[::-1])
        return cls(words.entity_keys, idf, Csr.of(words_of), Csr.of(books_of))

    def with_books(self, books: Ints, words: KnowledgeGraph) -> Self:
        """Returns a copy in which these books have these words. A word unseen in training matches nothing."""
        shape, is_known = (words.book_count, len(self.keys)), np.isin(words.entity_keys, self.keys)
        columns = self.keys.searchsorted(words.entity_keys)
        idf = np.full(words.entity_count, np.log(words.book_count + 1), np.float32)
        idf[is_known] = self.idf[columns[is_known]]
        kept = is_known[words.entities]
        cells = words.books[kept], columns[words.entities[kept]]
        new, others = sparse.csr_array((_normalised(words, idf)[kept], cells), shape), np.ones(shape[0], np.float32)
        others[books] = 0
        mask = sparse.diags_array(others, format="csr")
        words_of = mask @ padded_matrix(self.words_of, shape) + new
        books_of = padded_matrix(self.books_of, shape[::-1]) @ mask + new.T
        return type(self)(self.keys, self.idf, Csr.of(words_of.tocsr()), Csr.of(books_of.tocsr()))

    @cached_property
    def scratch(self) -> Floats:
        return np.zeros(len(self.keys), np.float32)


class Volumes(NamedTuple):
    """Each book's series and its position there, as `Contents` gives them."""

    series: Ints
    positions: Floats
    order: Ints
    """The numbered books, ordered by series and position."""
    places: Ints
    """Each book's index in `order`, or -1."""

    @classmethod
    def of(cls, series: Ints, positions: Floats) -> Self:
        numbered, places = np.flatnonzero(series), np.full(len(series), -1, np.int32)
        order = numbered[np.lexsort((positions[numbered], series[numbered]))].astype(np.int32)
        places[order] = np.arange(len(order))
        return cls(series, positions, order, places)


@dataclass(frozen=True)
class ContentTables:
    titles: TfIdf
    texts: TfIdf
    volumes: Volumes

    @classmethod
    def of(cls, contents: Contents) -> Self:
        volumes = Volumes.of(contents.series, contents.positions)
        return cls(TfIdf.of(contents.title_words), TfIdf.of(contents.words), volumes)

    def with_books(self, books: Ints, contents: Contents) -> Self:
        added = contents.words.book_count - len(self.volumes.series)
        series, positions = np.pad(self.volumes.series, (0, added)), np.pad(self.volumes.positions, (0, added))
        series[books], positions[books] = contents.series, contents.positions
        titles, texts = (
            self.titles.with_books(books, contents.title_words),
            self.texts.with_books(books, contents.words),
        )
        return type(self)(titles, texts, Volumes.of(series, positions))


def _normalised(words: KnowledgeGraph, idf: Floats) -> Floats:
    weights = idf[words.entities]
    return (weights / np.sqrt(sum_by(words.books, weights**2, words.book_count))[words.books]).astype(np.float32)
