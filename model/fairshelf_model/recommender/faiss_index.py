"""Retrieval through FAISS. Nothing else knows of it."""

from pathlib import Path
from typing import Self

import faiss
import numpy as np

from fairshelf_model.arrays import Floats, Ints, Mask


class FaissRetriever:
    def __init__(self, index: faiss.Index) -> None:
        self._index = index

    @classmethod
    def build(cls, vectors: Floats) -> Self:
        index = faiss.IndexFlatIP(vectors.shape[1])
        index.add(np.ascontiguousarray(vectors, np.float32))
        return cls(index)

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(faiss.deserialize_index(np.fromfile(path, np.uint8)))

    def save(self, path: Path) -> None:
        faiss.serialize_index(self._index).tofile(path)

    def search(self, query: Floats, count: int, allowed: Mask) -> Ints:
        # The setting is per thread, and threads only slow a single query down.
        faiss.omp_set_num_threads(1)
        bitmap = np.packbits(allowed, bitorder="little")
        selector = faiss.IDSelectorBitmap(len(bitmap), faiss.swig_ptr(bitmap))
        options = faiss.SearchParameters()
        options.sel = selector
        _, found = self._index.search(query[None], count, params=options)
        # FAISS pads a short result with -1, which NumPy would read as the last book.
        books: Ints = found[found >= 0]
        return books
