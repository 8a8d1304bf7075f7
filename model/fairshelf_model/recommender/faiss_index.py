"""Retrieval through FAISS. Nothing else knows of it.

Books are clustered into lists, and a search reads only the lists nearest its query: as many as it took,
when the index was built, to find nearly all the best books of this library's own readers. The lists hold
four bits for each coordinate, if that is enough. The scorer uses the exact vectors of the books found.
"""

import math
import threading
from bisect import bisect_left
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self

import faiss
import numpy as np

from fairshelf_model.arrays import Floats, Ints, Mask
from fairshelf_model.recommender.largest import largest

_RECALL = 0.99
_RECALL_DEPTH = 20
_LEAST_SCANNED = 2500
"""Reading fewer books saves no time worth having, so a small library's search is exact."""
_MOST_SCANNED_SHARE = 0.5
_TRAINING_BOOKS_IN_LIST = 64
_CLUSTERING_ROUNDS = 10
_NARROW = 0.05
"""Under this share of the books, it is quicker to score each one that a filter allows."""

Trial = tuple[Floats, Ints]
"""A reader's query, and the books that they have had."""


class _Search(threading.local):
    """Each thread's options, which take a third as long to make as a search does to run."""

    def __init__(self, book_count: int) -> None:
        self.bitmap = np.zeros(-(-book_count // 8), np.uint8)
        self.selector = faiss.IDSelectorBitmap(len(self.bitmap), faiss.swig_ptr(self.bitmap))
        self.options = faiss.SearchParametersIVF()
        self.options.sel, self.probes = self.selector, 0
        # This too is for each thread, and more threads only slow a single query down.
        faiss.omp_set_num_threads(1)


class FaissRetriever:
    def __init__(self, index: faiss.Index, vectors: Floats) -> None:
        assert isinstance(index, faiss.IndexIVF)
        self._index, self._vectors = index, vectors
        self._lists, self._probes = index.nlist, index.nprobe
        self._searches = _Search(len(vectors))

    @classmethod
    def build(cls, vectors: Floats, trials: Sequence[Trial], depth: int) -> Self:
        """`depth` is how many books a search will ask for."""
        count, size = vectors.shape
        if count * _MOST_SCANNED_SHARE > _LEAST_SCANNED and trials:
            lists, best = math.isqrt(count) // 2, [_best_unread(vectors, *trial) for trial in trials]
            for encoding in (f"PQ{size}x4fs", "Flat"):
                index = _filled(f"IVF{lists},{encoding}", vectors)
                choices = range(math.ceil(lists * _LEAST_SCANNED / count), int(lists * _MOST_SCANNED_SHARE) + 1)
                suffices = partial(_finds_enough, index, trials, best, depth)
                if choices and suffices(choices[-1]):
                    index.nprobe = choices[bisect_left(choices, True, key=suffices)]
                    return cls(index, vectors)
        return cls(_filled("IVF1,Flat", vectors), vectors)

    @classmethod
    def load(cls, path: Path, vectors: Floats) -> Self:
        return cls(faiss.read_index(str(path), faiss.IO_FLAG_MMAP_IFC), vectors)

    def save(self, path: Path) -> None:
        faiss.serialize_index(self._index).tofile(path)

    def search(self, query: Floats, count: int, allowed: Mask) -> Ints:
        allowed_count = np.count_nonzero(allowed)
        if allowed_count <= max(_NARROW * len(allowed), count):
            books = np.flatnonzero(allowed).astype(np.int32)
            return books.take(largest(self._vectors.take(books, 0) @ query, count))
        search = self._searches
        search.bitmap[:] = np.packbits(allowed, bitorder="little")
        # A filter thins every list, and may empty all those near the query.
        probes = round(self._probes * len(allowed) / allowed_count)
        while True:
            if search.probes != probes:
                search.probes, search.options.nprobe = probes, min(probes, self._lists)
            found = self._index.search(query[None], count, params=search.options)[1][0]
            # FAISS pads a short result with -1, which NumPy would read as the last book.
            if found[-1] >= 0:
                nearest: Ints = found.astype(np.int32)
                return nearest
            assert probes < self._lists
            probes *= 4


def _filled(description: str, vectors: Floats) -> Any:
    index: Any = faiss.index_factory(vectors.shape[1], description, faiss.METRIC_INNER_PRODUCT)
    index.cp.niter, index.cp.min_points_per_centroid = _CLUSTERING_ROUNDS, 1
    index.cp.max_points_per_centroid = _TRAINING_BOOKS_IN_LIST
    index.train(vectors)
    index.add(vectors)
    return index


def _best_unread(vectors: Floats, query: Floats, had: Ints) -> Ints:
    scores = vectors @ query
    scores[had] = -np.inf
    return largest(scores, _RECALL_DEPTH)


def _finds_enough(index: Any, trials: Sequence[Trial], best: Sequence[Ints], depth: int, probes: int) -> bool:
    index.nprobe = probes
    hits = sum(
        np.count_nonzero(wanted[:, None] == index.search(query[None], depth + len(had))[1])
        for (query, had), wanted in zip(trials, best, strict=True)
    )
    return bool(hits >= _RECALL * sum(map(len, best)))
