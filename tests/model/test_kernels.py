import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from fairshelf_model.arrays import Csr
from fairshelf_model.constants import RECOMMENDER
from fairshelf_model.recommender.bikagcn.batch_retrieval import exact_top_k
from fairshelf_model.recommender.candidates.co_occurrence import count_co_occurrence, regress
from fairshelf_model.recommender.candidates.retriever import ExactRetriever
from fairshelf_model.recommender.feedback import WeightedHistory
from fairshelf_model.recommender.interaction_matrix import InteractionMatrix
from fairshelf_model.recommender.ranking.features import co_reading, graph
from fairshelf_model.recommender.ranking.features.groups import FeatureExtractor
from fairshelf_model.recommender.scorer import Scorer
from fairshelf_model.top_k import sorted_top_k, top_k


@given(st.integers(0, 1000), st.integers(0, 400), st.integers(0, 40), st.sampled_from([2, 1000]))
def test_top_k_agrees_with_a_stable_sort(seed, size, count, distinct):
    random = np.random.default_rng(seed)
    values = random.choice(np.append(random.normal(size=distinct), -np.inf), size).astype(np.float32)
    order, allowed = np.argsort(-values, kind="stable"), random.random(size) < 0.5
    order = order[values[order] > -np.inf]
    assert sorted(top_k(values, count)) == sorted(order[:count])
    assert sorted(top_k(values, count, allowed)) == sorted(order[allowed[order]][:count])


@given(st.lists(st.sampled_from([-2.0, 0.0, 1.0]), max_size=30), st.integers(0, 40))
def test_the_sorted_top_k_are_in_order_with_ties_by_row(values, count):
    scores, books = np.array(values, np.float32), np.arange(len(values), dtype=np.int32)[::-1].copy()
    assert sorted_top_k(books, scores, count)[0].tolist() == books[np.lexsort((books, -scores))][:count].tolist()


@pytest.mark.parametrize("book_count", [3, 50, 1999])
def test_retrieval_in_batches_agrees_with_sorting(book_count):
    torch.manual_seed(0)
    queries, vectors = torch.randn(100, 8), torch.randn(book_count, 8)
    order = (queries @ vectors.T).argsort(descending=True).cpu().numpy()
    assert (exact_top_k(queries, vectors, list(order[:, :1]), 10) == np.roll(order, -1, 1)[:, :10]).all()


def test_co_reading_equals_the_matrix_products():
    random = np.random.default_rng(0)
    feedback = (random.random((60, 15)) < 0.3) * random.uniform(0.2, 1.2, (60, 15)).astype(np.float32)
    matrix = InteractionMatrix(*feedback.nonzero(), *[feedback[feedback > 0]] * 2, feedback.shape)
    read, others = (feedback > 0).astype(float), 1 - np.eye(15)
    readers, books = np.maximum(read.sum(1, keepdims=True), 1), read.sum(0)
    direct = others * ((feedback * books**-0.5).T @ (feedback * readers**-0.5 * books**-0.3))
    expected = [
        direct,
        0.3 * direct @ direct,
        read.T @ read / (matrix.popularity[:, None] + RECOMMENDER.share_damping),
        read.T @ (feedback / readers) / books[:, None],
    ]
    offsets, columns, values = count_co_occurrence(matrix, matrix.popularity)
    for channel, table in zip(values.T, expected, strict=False):
        np.testing.assert_allclose(sparse.csr_array((channel, columns, offsets)).toarray(), others * table, rtol=1e-4)


def test_regression_converges_to_the_ridge_solution():
    reads = (np.random.default_rng(0).random((40, 6)) < 0.4).astype(np.float32)
    sources = Csr.of(sparse.csr_array(1 - np.eye(6)))
    sources.values[:] = 0
    regress(sources, Csr.of(sparse.csr_array(reads.T)), 2.0, 200, np.zeros(40, np.float32))
    for book in range(6):
        others = np.delete(reads, book, 1)
        expected = np.linalg.solve(others.T @ others + 2 * np.eye(5), others.T @ reads[:, book])
        np.testing.assert_allclose(sources.values[5 * book : 5 * book + 5], expected, atol=1e-4)


@given(seed=st.integers(0, 1000), share=st.sampled_from([0.02, 0.5, 1]))
def test_path_evidence_equals_the_matrix_products(model, seed, share):
    random, paths, count = np.random.default_rng(seed), model.recommender.paths, model.report.books
    liked = WeightedHistory(
        random.choice(count, random.integers(1, 30), replace=False), random.uniform(0.1, 2, 1).astype("f4")
    )
    liked = WeightedHistory(liked.books, np.resize(liked.weights, len(liked.books)))
    allowed = random.random(count) < share
    scorer = Scorer(model.recommender, ExactRetriever(model.recommender.embeddings.vectors))
    request = scorer.request(liked, allowed)
    candidates = scorer.candidates(request, 50)
    names = [feature.name for group in (co_reading.GROUP, graph.GROUP) for feature in group.features]
    books, evidence = (
        candidates.books,
        FeatureExtractor(names, model.recommender.book_feature_names)(request, candidates),
    )
    assert allowed[books].all()
    assert len(set(books)) == len(books)

    offsets, columns, values = paths.co_read
    tables = [
        sparse.csr_array((channel, columns, offsets), (count, count))[liked.books].toarray() for channel in values.T
    ]
    links = sparse.csr_array(paths.entities_of[::-1])
    expected = [
        *(liked.weights @ table for table in tables),
        (liked.weights[:, None] * tables[0]).max(0),
        *(links @ (weights * (liked.weights @ links[liked.books])) for weights in paths.entity_weights.T),
    ]
    np.testing.assert_allclose(evidence.T, np.column_stack(expected)[books], rtol=1e-3, atol=1e-5)
