"""A new source of candidates or a new feature needs only its own code, and an entry in one list."""

from dataclasses import replace

import numpy as np

from fairshelf_model.bundle import files as bundle
from fairshelf_model.config import configure
from fairshelf_model.recommender.candidates.retriever import ExactRetriever
from fairshelf_model.recommender.candidates.source import Source
from fairshelf_model.recommender.candidates.sources import SOURCES
from fairshelf_model.recommender.ranking.features.feature import Feature, FeatureGroup
from fairshelf_model.recommender.ranking.features.groups import GROUPS
from fairshelf_model.recommender.scorer import Scorer
from fairshelf_model.training import train


def fit(data):
    return {"least_read": np.argsort(data.matrix.popularity).astype(np.int32), "readers": data.matrix.book_sizes}


def least_read(request, found, count):
    books = request.model.tables["least_read"]
    return books[request.allowed[books] & ~np.isin(books, found)][:count]


def readers(request, candidates):
    # A book that was added after training lies past the end of the table.
    table, books = request.model.tables["readers"], candidates.books
    return np.where(books < len(table), table.take(books, mode="clip"), 0)[None].astype(np.float32)


def served(model, library):
    scorer = Scorer(model.recommender, ExactRetriever(model.recommender.embeddings.vectors))
    history, allowed = model.weigh(library.interactions.of_reader(3), 3), np.ones(model.report.books, bool)
    return scorer.candidates(scorer.request(history, allowed), 128).books, scorer.recommend(history, allowed, 20)


def test_they_are_trained_saved_and_served_and_an_older_model_is_unaffected(library, model, tmp_path, monkeypatch):
    before = served(model, library)
    monkeypatch.setitem(SOURCES, "least_read", Source("least_read", 0.1, least_read, fit))
    GROUPS.insert(0, FeatureGroup([Feature("readers", long_tailed=True)], readers, fit))
    try:
        bundle.write_model(
            train(library, configure("default", {"recommender": {"max_rounds": 3}}), lambda *_: None), tmp_path
        )
        newer = bundle.read_model(tmp_path)
        candidates, _ = served(newer, library)
        np.testing.assert_equal(served(model, library), before)
    finally:
        del GROUPS[0]
    assert set(newer.recommender.ranker.inputs) == {"readers", *model.recommender.ranker.inputs}
    assert newer.recommender.ranker.direct[newer.recommender.ranker.inputs.index("readers")] != 0
    assert len(set(candidates)) == 128 + 12
    assert set(newer.recommender.tables["least_read"][:12]) <= set(candidates)


def test_a_source_that_ignores_the_filters_cannot_get_past_them(library, model, monkeypatch):
    monkeypatch.setitem(SOURCES, "careless", Source("careless", 1, lambda _, found, count: np.arange(count)))
    recommender = replace(model.recommender, sources={"careless": 1})
    scorer = Scorer(recommender, ExactRetriever(recommender.embeddings.vectors))
    history, allowed = model.weigh(library.interactions.of_reader(3), 3), np.arange(model.report.books) % 50 == 0
    assert set(scorer.recommend(history, allowed, 20).books) == {0, 50, 100}
