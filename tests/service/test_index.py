import numpy as np
import pytest

from fairshelf_model.arrays import unit
from fairshelf_model.recommender.candidates.faiss_index import FaissRetriever
from fairshelf_model.recommender.candidates.retriever import ExactRetriever

BOOKS, THEMES, SIZE = 20_000, 40, 24
RANDOM = np.random.default_rng(0)
THEME_OF = RANDOM.integers(THEMES, size=BOOKS)
VECTORS = unit(RANDOM.normal(size=(THEMES, SIZE))[THEME_OF] + 0.8 * RANDOM.normal(size=(BOOKS, SIZE))).astype("f4")
QUERIES = unit(VECTORS[RANDOM.integers(BOOKS, size=(400, 3))].sum(1))
FILTERS = {
    "none": np.ones(BOOKS, bool),
    "a random fifth": RANDOM.random(BOOKS) < 0.2,
    "a few themes": THEME_OF < 4,
    "half the themes": THEME_OF < 20,
    "narrow": RANDOM.random(BOOKS) < 0.01,
    "fewer than asked for": np.arange(BOOKS) < 7,
    "nothing": np.zeros(BOOKS, bool),
}


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    path = tmp_path_factory.mktemp("índice") / "books.faiss"
    FaissRetriever.build(VECTORS, [(query, np.zeros(0, int)) for query in QUERIES[:300]], 100, 0.99).save(path)
    return FaissRetriever.load(path, VECTORS)


@pytest.mark.parametrize("name", FILTERS)
def test_an_approximate_search_is_full_allowed_and_nearly_exact_for_readers_it_never_tried(index, name):
    allowed, hits, wanted = FILTERS[name], 0, 0
    for query in QUERIES[300:]:
        found, exact = index.search(query, 100, allowed), ExactRetriever(VECTORS).search(query, 20, allowed)
        assert len(set(found)) == min(100, allowed.sum())
        assert allowed[found].all()
        hits, wanted = hits + np.isin(exact, found).sum(), wanted + len(exact)
    assert hits >= 0.97 * wanted
