"""Nearest-neighbour retrieval through FAISS. No other module uses FAISS directly.

Books are clustered into inverted lists, and a search probes only the lists nearest its query. The number of probes is
tuned at build time to find nearly all the top books of the library's own readers. The lists store four bits a
coordinate, after a random rotation, since the popularity coordinate is too long-tailed for so few. The scorer uses the
exact vectors of the books found.
"""

import math
import threading
from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, Self

import faiss
import numpy as np

from fairshelf_model.arrays import Floats, Ints, Mask, offsets_of
from fairshelf_model.kernels import kernel
from fairshelf_model.top_k import top_k

_RECALL_DEPTH = 20
_LEAST_SCANNED = 2500
"""Reading fewer books saves no time worth having, so a small library's search is exact."""
_TRAINING_BOOKS_IN_LIST = 64
_CLUSTERING_ITERATIONS = 10
_NARROW = 0.05
"""A filter's books are scored exactly if they are under this share, and fewer than a search would scan."""
_THINNED = 0.7
"""A list counts as its size times its allowed share to this power, so a filter widens a search, but not in full."""

Trial = tuple[Floats, Ints]
"""A reader's query, and the books to exclude from their results."""


class _Search(threading.local):
    """Each thread's FAISS arguments. They are reused, since making them takes a third as long as a search."""

    def __init__(self, book_count: int, size: int, list_count: int) -> None:
        self.bitmap = np.zeros(-(-book_count // 8), np.uint8)
        selector = faiss.IDSelectorBitmap(len(self.bitmap), faiss.swig_ptr(self.bitmap))
        parameters: Any = faiss.SearchParametersIVF
        self.options = cache(lambda probes: parameters(sel=selector, nprobe=probes))
        self.projected = np.zeros(size + list_count, np.float32)
        self.query, self.nearness = faiss.swig_ptr(self.projected), self.projected[size:]
        self.chosen = np.zeros(list_count, np.int64), np.zeros(list_count, np.float32)
        self.pointers = faiss.swig_ptr(self.chosen[0]), faiss.swig_ptr(self.chosen[1])
        # This setting is also per thread. More threads only slow a single query down.
        faiss.omp_set_num_threads(1)


class FaissRetriever:
    def __init__(self, whole: Any, vectors: Floats) -> None:
        """`whole` is an inverted file, with or without a rotation in front of it."""
        index: Any = faiss.extract_index_ivf(whole)
        self._whole, self._index, self._vectors = whole, index, vectors
        rotation = np.eye(index.d, dtype=np.float32)
        if isinstance(whole, faiss.IndexPreTransform):
            rotation = whole.chain.at(0).apply(rotation)
        # One product gives the rotated query, and then its nearness to each list's centre.
        self._projection = np.vstack([rotation.T, index.quantizer.reconstruct_n(0, index.nlist) @ rotation.T])
        sizes = [index.invlists.list_size(number) for number in range(index.nlist)]
        members = [
            faiss.rev_swig_ptr(index.invlists.get_ids(number), size) for number, size in enumerate(sizes) if size
        ]
        self._offsets, self._members = offsets_of(np.array(sizes)), np.concatenate(members).astype(np.uint32)
        self._search = _Search(len(vectors), index.d, index.nlist)
        self._probe(index.nprobe)

    @classmethod
    def build(cls, vectors: Floats, trials: Sequence[Trial], depth: int, recall: float) -> Self:
        """Builds an index whose top `depth` results hold at least `recall` of the trials' exact top 20."""
        count, size = vectors.shape
        if count > 2 * _LEAST_SCANNED and trials:
            lists, best = round(count**0.8 / 32), [_best_unread(vectors, *trial) for trial in trials]
            retriever = cls(_build_index(f"RR{size},IVF{lists},PQ{size}x4fs", vectors), vectors)
            choices = range(math.ceil(lists * _LEAST_SCANNED / count), lists + 1)
            if probes := _least(choices, partial(retriever._finds_enough, trials, best, depth, recall)):
                retriever._probe(probes)
                return retriever
        return cls(_build_index("IVF1,Flat", vectors), vectors)

    @classmethod
    def load(cls, path: Path, vectors: Floats) -> Self:
        """Loads an index by memory mapping, so that processes share it."""
        index = faiss.read_index(str(path), faiss.IO_FLAG_MMAP_IFC)
        if (index.ntotal, index.d) != vectors.shape:
            raise ValueError("the index is of other vectors")
        return cls(index, vectors)

    def save(self, path: Path) -> None:
        faiss.serialize_index(self._whole).tofile(path)

    def search(self, query: Floats, count: int, allowed: Mask) -> Ints:
        allowed_count = np.count_nonzero(allowed)
        if allowed_count <= max(self._narrow, count):
            books = np.flatnonzero(allowed).astype(np.int32)
            return books.take(top_k(self._vectors.take(books, 0) @ query, count))
        search, lists = self._search, (self._offsets, self._members)
        self._projection.dot(query, search.projected)
        order = search.nearness.argsort()
        probes = _choose_lists(search.nearness, order, *lists, allowed, self._scanned, count, *search.chosen)
        search.bitmap[:] = np.packbits(allowed, bitorder="little")
        scores, found, pointer = np.empty(count, np.float32), np.empty(count, np.int64), faiss.swig_ptr
        self._index.search_preassigned_c(
            1, search.query, count, *search.pointers, pointer(scores), pointer(found), False, search.options(probes)
        )
        # FAISS pads a short result with -1, which NumPy would read as the last book.
        return (found if found[-1] >= 0 else found[found >= 0]).astype(np.int32)

    def _probe(self, lists: int) -> None:
        self._index.nprobe = lists
        self._scanned = len(self._vectors) * lists / self._index.nlist
        self._narrow = min(_NARROW * len(self._vectors), self._scanned)

    def _finds_enough(
        self, trials: Sequence[Trial], best: Sequence[Ints], depth: int, recall: float, probes: int
    ) -> bool:
        self._probe(probes)
        misses, allowance = 0, (1 - recall) * sum(map(len, best))
        for (query, had), wanted in zip(trials, best, strict=True):
            allowed = np.ones(len(self._vectors), bool)
            allowed[had] = False
            misses += len(wanted) - int(np.count_nonzero(wanted[:, None] == self.search(query, depth, allowed)))
            if misses > allowance:
                return False
        return True


@kernel()
def _choose_lists(
    nearness: Floats,
    order: Ints,
    offsets: Ints,
    members: Ints,
    allowed: Mask,
    scanned: float,
    count: int,
    lists: Ints,
    kept: Floats,
) -> int:
    """Fills `lists` with the nearest lists that hold enough allowed books, and `kept` with their nearness.

    A filter such as an age can empty every list near a query, so no fixed number of lists would do.
    """
    chosen, allowed_count, effective_size = 0, 0, 0.0
    for number in order[::-1]:
        own, inside = members[offsets[number] : offsets[number + 1]], 0
        for book in own:
            inside += allowed[book]
        if inside:
            lists[chosen], kept[chosen] = number, nearness[number]
            chosen, allowed_count, effective_size = (
                chosen + 1,
                allowed_count + inside,
                effective_size + len(own) * (inside / len(own)) ** _THINNED,
            )
            if effective_size >= scanned and allowed_count >= count:
                break
    return chosen


def _least(choices: range, suffices: Callable[[int], bool]) -> int | None:
    """Returns the least choice that suffices, or None.

    It doubles before it bisects, since larger choices are slow to try.
    """
    end = 1
    while not suffices(choices[:end][-1]):
        if end >= len(choices):
            return None
        end *= 2
    return choices[bisect_left(choices, True, end // 2, min(end, len(choices)) - 1, key=suffices)]


def _build_index(description: str, vectors: Floats) -> Any:
    index: Any = faiss.index_factory(vectors.shape[1], description, faiss.METRIC_INNER_PRODUCT)
    clustering = faiss.extract_index_ivf(index).cp
    clustering.niter, clustering.min_points_per_centroid = _CLUSTERING_ITERATIONS, 1
    clustering.max_points_per_centroid = _TRAINING_BOOKS_IN_LIST
    index.train(vectors)
    index.add(vectors)
    return index


def _best_unread(vectors: Floats, query: Floats, had: Ints) -> Ints:
    scores = vectors @ query
    scores[had] = -np.inf
    return top_k(scores, _RECALL_DEPTH)
