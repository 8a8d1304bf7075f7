from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairshelf_model.library import Interactions, Kind
from fairshelf_model.recommender.bikagcn.vectors import FoldedIn, with_folded_in
from fairshelf_model.recommender.candidates.path_tables import ENTITY_WEIGHTINGS
from fairshelf_model.recommender.candidates.retriever import ExactRetriever
from fairshelf_model.recommender.feedback import WeightedHistory, feedback_weights
from fairshelf_model.recommender.scorer import Scorer


@pytest.fixture(scope="module")
def scorer(model):
    return Scorer(model.recommender, ExactRetriever(model.recommender.embeddings.vectors))


def history(*entries):
    books, stars, kinds = np.array(entries, float).T
    return Interactions(
        np.zeros(len(books), int), books.astype(int), stars, kinds.astype(int), *np.zeros((2, len(books)))
    )


def all_scores(model, scorer, own):
    count = model.report.books
    ranking = scorer.recommend(model.weigh(own, None), np.ones(count, bool), count)
    return ranking.scores[np.argsort(ranking.books)]


def test_feedback_moves_a_books_neighbours_in_the_order_that_its_name_suggests(library, model, scorer):
    graph, places = library.graph, []
    small = np.flatnonzero((graph.entity_sizes() >= 4) & (graph.entity_sizes() < 12))
    for entity, reader in zip(small[:30], range(30), strict=False):
        book, *neighbours = graph.books[graph.entities == entity]
        others = [(other, 4, Kind.READ) for other in library.interactions.of_reader(reader).books[:8] if other != book]
        signals = [
            [(book, 1, Kind.READ)],
            [(book, np.nan, Kind.DISMISS)],
            [],
            [(book, np.nan, Kind.VIEW)],
            [(book, np.nan, Kind.WANT)],
            [(book, 5, Kind.READ)],
        ]
        ranks = [(-all_scores(model, scorer, history(*others, *signal))).argsort().argsort() for signal in signals]
        places.append([np.log1p(rank[neighbours]).mean() for rank in ranks])
    assert (np.diff(np.mean(places, 0)) < 0).all()


@given(st.floats(-3, 3))
def test_a_rating_is_read_against_its_raters_bias_within_limits(bias):
    ratings = history(*((0, stars, Kind.READ) for stars in range(1, 6)))
    weights = feedback_weights(ratings, bias)
    assert weights[0] < 0 < 1 <= weights[4]
    assert (np.diff(weights) >= 0).all()
    assert feedback_weights(ratings, -0.8)[2] > feedback_weights(ratings, 0)[2] > feedback_weights(ratings, 0.8)[2]


def test_a_shortlist_finds_nearly_all_that_scoring_every_book_does(library, model, scorer):
    found = []
    for reader in range(100):
        own = library.interactions.of_reader(reader)
        allowed = np.ones(model.report.books, bool)
        allowed[own.had()] = False
        weighted = model.weigh(own, reader)
        exact = scorer.recommend(weighted, allowed, 20, shortlist=2 * model.report.books)
        found.append(np.isin(exact.books, scorer.recommend(weighted, allowed, 20).books).mean())
    assert np.mean(found) > 0.98


def test_a_filter_does_not_change_a_books_score(library, model, scorer):
    own = library.interactions.of_reader(3)
    allowed = np.arange(model.report.books) % 50 == 0
    narrow = scorer.recommend(model.weigh(own, None), allowed, 20)
    assert sorted(narrow.books) == np.flatnonzero(allowed).tolist()
    np.testing.assert_allclose(narrow.scores, all_scores(model, scorer, own)[narrow.books], atol=1e-4)


def test_every_read_counts_in_the_published_model(library, model):
    unrated = library.interactions[np.isnan(library.interactions.stars)]
    assert (model.recommender.popularity >= np.bincount(unrated.books, minlength=model.report.books) - 1e-3).all()


@given(st.integers(0, 1000), st.sampled_from([0.05, 1]))
def test_folded_in_books_are_retrieved_and_compared_as_if_they_had_been_trained(model, seed, share):
    random, embeddings = np.random.default_rng(seed), model.recommender.embeddings
    whole, books = embeddings.vectors, random.choice(len(embeddings.vectors), 40, replace=False).astype(np.int32)
    stale, slots = whole.copy(), np.full(len(whole), -1, np.int32)
    stale[books], slots[books] = whole[books[::-1]], np.arange(len(books))
    folded, none = FoldedIn(slots, books, whole[books], embeddings.pooling_weights[books]), FoldedIn.none(whole)
    weighted = WeightedHistory(np.append(books[:2], np.int32(seed % len(whole))), np.ones(3, np.float32))
    query, allowed = embeddings.query(weighted, none), random.random(len(whole)) < share

    older = replace(embeddings, vectors=stale)
    np.testing.assert_allclose(older.query(weighted, folded).vector, query.vector)
    np.testing.assert_allclose(
        older.compare(query, books, weighted.books, folded), embeddings.compare(query, books, weighted.books, none)
    )
    found = with_folded_in(
        ExactRetriever(stale).search(query.vector, 20, allowed), query.vector, 20, allowed, stale, folded
    )
    assert allowed[found].all()
    assert len(set(found)) == len(found)
    assert set(found) >= set(ExactRetriever(whole).search(query.vector, 10, allowed))


@given(st.integers(0, 1000), st.sampled_from(ENTITY_WEIGHTINGS))
def test_a_closer_tie_in_the_graph_never_lowers_a_score(model, seed, tie):
    ranker = model.recommender.ranker
    inputs = np.random.default_rng(seed).exponential(0.5, (len(ranker.inputs), 50)).astype(np.float32)
    closer = inputs.copy()
    closer[ranker.inputs.index(tie)] *= 2
    assert (ranker.scores(closer) >= ranker.scores(inputs) - 1e-5).all()
