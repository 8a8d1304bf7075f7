from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from fairshelf_model.config import RatingConfig
from fairshelf_model.library import Ratings
from fairshelf_model.ratings.live_scores import LiveScores
from fairshelf_model.ratings.summary import INTERVAL_DEVIATIONS, summarise
from fairshelf_model.ratings.training import train_ratings
from fairshelf_model.ratings.vote_sums import VoteSums
from tests.support.libraries import library_of, simulated

NEW = 10**6


def fitted(library, ratings=None):
    ratings = library.interactions.ratings() if ratings is None else ratings
    torch.manual_seed(0)
    return train_ratings(ratings, library.traits, RatingConfig(), np.random.default_rng(0), lambda *_: None)[0]


def as_ratings(stars_by_pair):
    table = np.array([(*pair, stars) for pair, stars in sorted(stars_by_pair.items())], float).reshape(-1, 3)
    return Ratings(table[:, 0].astype(np.int32), table[:, 1].astype(np.int32), table[:, 2].astype(np.float32))


@pytest.fixture(scope="module")
def simulation():
    return simulated(3000, 10_000, seed=5)


@pytest.fixture(scope="module")
def estimator(simulation):
    return fitted(library_of(simulation))


def test_intervals_hold_the_truth_nine_times_in_ten(simulation, estimator):
    books, truth = estimator.summaries, simulation.true_ratings
    raters, _ = estimator.raters.judge(estimator.counted)
    biases = np.array(list(simulation.true_biases.values()))[np.unique(estimator.counted.readers)]
    for counts, held in (
        (books["count"], (books["low"] <= truth) & (truth <= books["high"])),
        (raters.counts, np.abs(raters.bias - biases) <= INTERVAL_DEVIATIONS * np.sqrt(raters.bias_variance)),
    ):
        for low, high in ((1, 4), (4, 20), (20, 10**6)):
            assert 0.86 < held[(low <= counts) & (counts < high)].mean() < 0.94, (low, high)


def test_harsh_raters_who_gather_on_some_books_are_seen_through():
    simulation = simulated(600, 6000, seed=6, books_each=30, gathering=0.5)
    estimator = fitted(library_of(simulation))
    ratings, books = estimator.counted, estimator.summaries
    biases = np.array(list(simulation.true_biases.values()))[ratings.readers]
    enough = books["count"] >= 20
    caused = (np.bincount(ratings.books, biases, len(books)) / np.maximum(books["count"], 1))[enough]
    raw, ours = (
        np.polyfit(caused, (books[name] - simulation.true_ratings)[enough], 1)[0] for name in ("raw_mean", "quality")
    )
    assert raw > 0.9
    assert abs(ours) < 0.2 * raw


@pytest.mark.parametrize(("stars", "earlier", "most"), [(1, 0, 0.1), (5, 0, 0.1), (1, 20, 0.3), (5, 20, 0.3)])
def test_a_pile_from_short_records_moves_a_book_little(simulation, estimator, stars, earlier, most):
    books, random = estimator.summaries, np.random.default_rng(0)
    targets = np.flatnonzero(
        (books["count"] > 70) & (books["count"] < 130) & (np.abs(books["raw_mean"] - stars) > 1.5)
    )[:20]
    cover, votes = np.setdiff1d(np.arange(len(books)), targets), {}
    for account, target in enumerate(np.repeat(targets, 30), NEW):
        votes |= {
            (account, book): np.clip(round(random.normal(books["quality"][book], 0.7)), 1, 5)
            for book in random.choice(cover, earlier)
        }
        votes[account, target] = stars
    live_scores, attack = LiveScores(deepcopy(estimator)), as_ratings(votes)
    live_scores.recount(np.unique(attack.readers), attack)
    retrained = fitted(library_of(simulation), Ratings.joined([estimator.counted, attack])).summaries
    for after in (live_scores.summaries, retrained):
        assert abs(np.mean((after["raw_mean"] - books["raw_mean"])[targets])) > 0.35
        assert abs(np.mean((after["quality"] - books["quality"])[targets])) < most


def test_bad_news_from_seasoned_readers_counts(estimator):
    books, counted = estimator.summaries, estimator.counted
    target = np.flatnonzero((books["count"] > 80) & (books["count"] < 120) & (books["raw_mean"] > 3.7))[0]
    readers = np.setdiff1d(
        np.flatnonzero(np.bincount(counted.readers) >= 50), counted.readers[counted.books == target]
    )[:30]
    own = counted[np.isin(counted.readers, readers)]
    votes = dict(zip(zip(own.readers, own.books, strict=True), own.stars, strict=True)) | {
        (reader, target): 2 for reader in readers
    }
    live_scores = LiveScores(deepcopy(estimator))
    live_scores.recount(readers, as_ratings(votes))
    before, after = books[target], live_scores.summaries[target]
    assert after["quality"] - before["quality"] < 0.5 * (after["raw_mean"] - before["raw_mean"]) < 0


@given(
    st.lists(
        st.tuples(
            st.sampled_from([0, 1, 2, NEW]), st.dictionaries(st.sampled_from([0, 1, 2, 3, 600, 601]), st.floats(1, 5))
        ),
        max_size=6,
    )
)
def test_live_scores_equal_a_count_from_scratch_and_stay_on_the_scale(model, changes):
    estimator = model.ratings
    live_scores, ratings = (
        LiveScores(replace(estimator, vote_sums=deepcopy(estimator.vote_sums), summaries=estimator.summaries.copy())),
        estimator.counted,
    )
    live_scores.make_room(602)
    for reader, stars in changes:
        own = as_ratings({(reader, book): value for book, value in stars.items()})
        live_scores.recount(np.array([reader]), own)
        ratings = Ratings.joined([ratings[ratings.readers < reader], own, ratings[ratings.readers > reader]])
    vote_sums = VoteSums.empty(602)
    vote_sums.add(ratings, estimator.raters.judge(ratings)[1])
    expected, live = summarise(estimator.books, np.arange(602), vote_sums), live_scores.of_books(np.arange(602))
    for name in expected.dtype.names:
        np.testing.assert_allclose(live[name], expected[name], atol=1e-4, err_msg=name)
    assert (
        (live["low"] >= 1) & (live["low"] <= live["quality"]) & (live["quality"] <= live["high"]) & (live["high"] <= 5)
    ).all()


def test_taste_is_learned_where_it_is_planted(library):
    ratings, random = library.interactions.ratings(), np.random.default_rng(0)
    graph = library.graph
    sides = np.sign(np.bincount(graph.books, random.normal(size=graph.entity_count)[graph.entities]))
    leanings = random.choice([-1, 1], library.reader_count)
    planted, held = leanings[ratings.readers] * sides[ratings.books], random.random(len(ratings)) < 0.1
    estimator = fitted(library, replace(ratings, stars=np.clip(ratings.stars - 0.7 + 0.7 * planted, 1, 5))[~held])
    judged = np.flatnonzero(held & (np.bincount(ratings.readers) >= 20)[ratings.readers])
    predicted = []
    for place in judged:
        own = estimator.counted.of_reader(ratings.readers[place])
        (stars,) = estimator.predict(own, ratings.books[place : place + 1], np.full(1, 3.0))
        predicted.append(stars - estimator.reader(own).bias)
    assert np.corrcoef(predicted, planted[judged])[0, 1] > 0.4
