"""Retrieval through FAISS. Nothing else knows of it.

Books are clustered into lists, and a search reads only the lists nearest its query: as many as it took,
when the index was built, to find nearly all the best books of this library's own readers.
"""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import faiss
import numpy as np

from fairshelf_model.arrays import Floats, Ints, Mask
from fairshelf_model.recommender.largest import largest

_RECALL = 0.99
_RECALL_DEPTH = 20
_LEAST_SCANNED = 1500
"""Reading fewer books saves no time worth having, so a small library's search is exact."""
_TRAINING_BOOKS_IN_LIST = 64
_CLUSTERING_ROUNDS = 10
_NARROW = 0.05
"""Under this share of the books, it is quicker to score each one that a filter allows."""

Trial = tuple[Floats, Ints]
"""A reader's query, and the books that they have had."""


class FaissRetriever:
    def __init__(self, index: faiss.IndexIVF, vectors: Floats) -> None:
        self._index, self._vectors = index, vectors
        self._lists, self._probes = index.nlist, index.nprobe

    @classmethod
    def build(cls, vectors: Floats, trials: Sequence[Trial]) -> Self:
        count, size = vectors.shape
        lists = 1 if count <= _LEAST_SCANNED else math.isqrt(2 * count)
        index = faiss.IndexIVFFlat(faiss.IndexFlatIP(size), size, lists, faiss.METRIC_INNER_PRODUCT)
        index.cp.niter, index.cp.min_points_per_centroid = _CLUSTERING_ROUNDS, 1
        index.cp.max_points_per_centroid = _TRAINING_BOOKS_IN_LIST
        index.train(vectors)
        index.add(vectors)
        index.nprobe = min(
            max(_probes_needed(index, vectors, trials), math.ceil(lists * _LEAST_SCANNED / count)), lists
        )
        return cls(index, vectors)

    @classmethod
    def load(cls, path: Path, vectors: Floats) -> Self:
        """Mapped, so that processes share it."""
        index = faiss.read_index(str(path), faiss.IO_FLAG_MMAP_IFC)
        assert isinstance(index, faiss.IndexIVF)
        return cls(index, vectors)

    def save(self, path: Path) -> None:
        faiss.serialize_index(self._index).tofile(path)

    def search(self, query: Floats, count: int, allowed: Mask) -> Ints:
        allowed_count = np.count_nonzero(allowed)
        if allowed_count <= max(_NARROW * len(allowed), count):
            books = np.flatnonzero(allowed).astype(np.int32)
            return books.take(largest(self._vectors.take(books, 0) @ query, count))
        # The setting is per thread, and threads only slow a single query down.
        faiss.omp_set_num_threads(1)
        bitmap = np.packbits(allowed, bitorder="little")
        selector = faiss.IDSelectorBitmap(len(bitmap), faiss.swig_ptr(bitmap))
        options = faiss.SearchParametersIVF()
        options.sel = selector
        # A filter thins every list, and may empty all those near the query.
        probes = round(self._probes * len(allowed) / allowed_count)
        while True:
            options.nprobe = min(probes, self._lists)
            (found,) = self._index.search(query[None], count, params=options)[1]
            # FAISS pads a short result with -1, which NumPy would read as the last book.
            if found[-1] >= 0:
                nearest: Ints = found.astype(np.int32)
                return nearest
            assert probes < self._lists
            probes *= 4


def _probes_needed(index: faiss.IndexIVF, vectors: Floats, trials: Sequence[Trial]) -> int:
    centres, places = index.quantizer.reconstruct_n(0, index.nlist), []
    for query, had in trials:
        scores = vectors @ query
        scores[had] = -np.inf
        homes = (vectors[largest(scores, _RECALL_DEPTH)] @ centres.T).argmax(1)
        nearness = centres @ query
        places += (nearness >= nearness[homes, None]).sum(1).tolist()
    return int(np.quantile(places, _RECALL, method="higher")) if places else index.nlist
