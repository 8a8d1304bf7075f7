"""Learning forward in time: what is held out, what a list may know of its day, and what order adds."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from fairshelf.domain.knowledge_graph import build_graphs, contents_of, links_of
from fairshelf.domain.records import Book
from fairshelf_model.bundle import files as bundle
from fairshelf_model.config import configure
from fairshelf_model.library import DAY, Interactions, Kind, Library, Loans
from fairshelf_model.recommender import recency
from fairshelf_model.recommender.candidates import transitions
from fairshelf_model.recommender.candidates.retriever import ExactRetriever
from fairshelf_model.recommender.content_tables import TfIdf
from fairshelf_model.recommender.feedback import WeightedHistory
from fairshelf_model.recommender.fold_in import FoldIn
from fairshelf_model.recommender.folds import Fold
from fairshelf_model.recommender.interaction_matrix import InteractionMatrix
from fairshelf_model.recommender.recommender import TrainingData
from fairshelf_model.training import train
from fairshelf_model.trending import LiveTrending, count_trending, replay_trending

READERS, RUN, YEAR_1995, YEAR_2027 = 300, 5, 9131 * DAY, 20_820 * DAY
BOOKS = [
    Book(
        key,
        str(key),
        0,
        key,
        0,
        title=f"Tale {key % 7}",
        authors=(f"Author{key // RUN}",),
        series=f"Series {key // RUN}",
        series_position=key % RUN + 1,
    )
    for key in range(400)
]


def reads(readers, books, times):
    readers, books, times = np.array(readers, np.int32), np.array(books, np.int32), np.array(times, float)
    kinds = np.full(len(books), Kind.READ, np.int8)
    return Interactions(readers, books, np.full(len(books), np.nan, np.float32), kinds, times, times)


def matrix_of(interactions):
    return InteractionMatrix.of(interactions, np.ones(len(interactions), np.float32), (READERS, len(BOOKS)))


@pytest.fixture(scope="module")
def dated():
    """In 1995, each reader goes through the first few volumes of four series in order."""
    random, rows = np.random.default_rng(0), []
    for reader in range(READERS):
        books = [
            series * RUN + place for series in random.choice(80, 4, False) for place in range(random.integers(2, 6))
        ]
        days = np.sort(random.choice(300, len(books), False))
        rows += [(reader, book, YEAR_1995 + day * DAY) for book, day in zip(books, days, strict=True)]
    return Library(READERS, reads(*zip(*rows, strict=True)), *build_graphs(BOOKS, []), contents_of(BOOKS, len(BOOKS)))


@pytest.fixture(scope="module")
def served(dated, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dated")
    bundle.write_model(train(dated, configure("default", {"recommender": {"max_rounds": 4}}), lambda *_: None), folder)
    model = bundle.read_model(folder)
    index, trending = ExactRetriever(model.recommender.embeddings.vectors), LiveTrending(model.trending, YEAR_2027)
    return model, FoldIn.as_trained(model.recommender, model.config.recommender.network, index, trending)


def first_for(recommender, books):
    allowed = ~np.isin(np.arange(len(recommender.recommender.popularity)), books)
    times = YEAR_2027 + 30 * DAY * np.arange(len(books))
    history = WeightedHistory(np.array(books, np.int32), np.ones(len(books), np.float32), None, times)
    return recommender.scorer().recommend(history, allowed, 1).books[0]


def test_the_next_volume_of_the_latest_series_comes_first_even_if_it_arrived_after_training(served):
    model, recommender = served
    assert model.report.ranking.split == "time"
    assert model.report.ranking.ndcg > model.report.ranking.knn_ndcg
    assert [first_for(recommender, books) for books in ([0, 1, 50, 51], [50, 51, 0, 1])] == [52, 2]
    sequel, key = [BOOKS[4]._replace(key=400, work=400, series_position=6)], np.array([400])
    grown = recommender.with_contents(key, contents_of(sequel, 401)).with_books(key, links_of(sequel, 401))
    assert first_for(grown, [50, 0, 1, 2, 3, 4]) == 400
    assert first_for(grown, [400, 50]) == 51


def test_a_book_is_said_to_follow_another_only_if_it_mostly_does(served):
    scorer, books = served[1].scorer(), np.arange(400, dtype=np.int32)
    tables = scorer.recommender.tables
    assert scorer.read_after(books[1:2], books[:3], 3).tolist() == [-1, -1, 1]
    values = tables["transition_values"].copy()
    values[:, transitions.BEFORE] = 2 * values[:, transitions.AFTER]
    reversed_more = replace(scorer.recommender, tables=tables | {"transition_values": values})
    assert transitions.read_after(reversed_more, books[1:2], books[:3], 3).tolist() == [-1, -1, -1]


def test_no_case_knows_anything_of_its_own_day_or_later(dated):
    fold = Fold.in_time(matrix_of(dated.interactions), dated.loans())
    cases, everything = fold.cases(fold.readers, 200), dated.interactions
    assert len(cases) == 200
    for case, recent in zip(cases, fold.trending_at(cases), strict=True):
        day, own = case.wanted.times[0], everything.of_reader(case.history.reader)
        assert fold.known.times.max() < day
        assert (list(case.history.books), list(case.wanted.books)) == (
            list(own.books[own.times < day]),
            list(own.books[own.times == day]),
        )
        before = everything[everything.times < day]
        expected = np.bincount(before.books, 0.5 ** ((day - before.times) / (30 * DAY)), len(BOOKS))
        np.testing.assert_allclose(recent.scores, expected, rtol=1e-4)


@pytest.mark.parametrize(
    ("change", "is_replayed"),
    [
        (lambda times: times * np.nan, False),
        (lambda times: YEAR_2027 + np.arange(len(times)), False),
        (lambda times: YEAR_2027 + times // (100 * DAY) * DAY, False),
        (lambda times: np.where(times < YEAR_1995 + 100 * DAY, np.nan, times), True),
        (lambda times: np.where(times < YEAR_1995 + 280 * DAY, np.nan, times), False),
        (lambda times: np.append(times[:-1], YEAR_2027), True),
    ],
    ids=["undated", "the day of its import", "imported over four days", "partly dated", "hardly dated", "a stray date"],
)
def test_only_dates_that_tell_the_order_of_reading_are_learned_from(dated, change, is_replayed):
    changed = replace(dated.interactions, times=change(dated.interactions.times))
    assert (Fold.in_time(matrix_of(changed), Loans()) is not None) == is_replayed


def test_trending_runs_on_the_stores_time_which_one_stray_date_does_not_move(dated):
    loans, count = dated.loans(), len(BOOKS)
    (expected,) = replay_trending(loans, count, [loans.times.max() + 1])
    stray = Loans(np.append(loans.books, 0), np.append(loans.times, YEAR_2027 - DAY), np.append(loans.counts, 1))
    live = LiveTrending(count_trending(loans, count, YEAR_2027), YEAR_2027)
    for _ in range(12):
        live.recount(np.array([READERS]), reads([READERS], [0], [YEAR_2027 - DAY]), count)
    for trending in (live, LiveTrending(count_trending(stray, count, YEAR_2027), YEAR_2027)):
        np.testing.assert_allclose(trending.recent().scores, expected.scores + (np.arange(count) == 0), rtol=1e-4)
    live.recount(np.arange(20), reads(range(20), [7] * 20, [YEAR_2027] * 20), count)
    assert live.recent().scores[7] == pytest.approx(20, 1e-3)
    assert live.recent().scores[8:].max() < 1e-9


@given(st.lists(st.one_of(st.none(), st.integers(0, 5)), min_size=1, max_size=12))
def test_a_later_book_never_counts_less_and_one_visits_books_count_alike(days):
    times = -np.sort(-np.array(days, float)) * DAY
    ones, dated = np.ones(len(times), np.float32), np.count_nonzero(~np.isnan(times))
    for weights in (recency.by_age(ones, times, 2.0), recency.by_rank(times)):
        assert (np.sign(np.diff(weights[:dated])) == np.sign(np.diff(times[:dated]))).all()
        assert len(set(weights[dated:])) <= 1
        assert 0 < weights.min() <= weights.max() <= 1


def test_transitions_count_the_readers_who_took_one_book_on_a_later_day():
    history = reads([0, 0, 0, 1, 1, 2, 2], [1, 2, 3, 1, 2, 2, 1], np.array([0, 1, 1, 0, 5, np.nan, 3]) * DAY)
    tables = transitions.fit(TrainingData(matrix_of(history), None, None, None))
    sources = np.repeat(np.arange(len(BOOKS)), np.diff(tables["transition_offsets"]))
    pairs = zip(sources.tolist(), tables["transition_books"].tolist(), strict=True)
    after = dict(zip(pairs, tables["transition_values"][:, transitions.READERS_AFTER], strict=True))
    assert after == {(1, 2): 2, (1, 3): 1, (2, 1): 0, (3, 1): 0, (2, 3): 0, (3, 2): 0}


def test_a_folded_in_book_gets_the_words_of_a_trained_one_with_its_text():
    table, edited = TfIdf.of(contents_of(BOOKS, 400).words), [BOOKS[9]._replace(key=key) for key in (3, 400)]
    grown = table.with_books(np.array([3, 400]), contents_of(edited, 401).words)

    def vector(of, book):
        return sparse.csr_array(of.words_of[::-1])[[book]].toarray()

    for book, like in ((3, 9), (400, 9), (4, 4)):
        np.testing.assert_allclose(vector(grown, book), vector(table, like), rtol=1e-5)


def test_a_library_with_fads_follows_a_new_one_with_no_retraining(dated):
    random, everything = np.random.default_rng(1), dated.interactions
    fads = ((everything.times - YEAR_1995) // (20 * DAY) * 25).astype(np.int32)
    faddish = replace(everything, books=np.where(random.random(len(fads)) < 0.25, fads, everything.books))
    library = replace(dated, interactions=faddish[np.sort(np.unique(faddish.pairs(), return_index=True)[1])])
    model = train(library, configure("default", {"recommender": {"max_rounds": 3}}), lambda *_: None)
    trending, today = LiveTrending(model.trending, YEAR_2027), YEAR_1995 + 301 * DAY
    index = ExactRetriever(model.recommender.embeddings.vectors)
    scorer = FoldIn.as_trained(model.recommender, model.config.recommender.network, index, trending).scorer()
    history = WeightedHistory(np.array([5], np.int32), np.ones(1, np.float32), None, np.array([today]))
    assert 390 not in scorer.recommend(history, np.ones(400, bool), 10).books
    trending.recount(np.arange(60), reads(range(60), [390] * 60, [today] * 60), 400)
    assert 390 in scorer.recommend(history, np.ones(400, bool), 10).books
