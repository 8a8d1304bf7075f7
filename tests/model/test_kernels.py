import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from fairshelf_model.arrays import Rows
from fairshelf_model.constants import RECOMMENDER
from fairshelf_model.recommender.best_books import best_books
from fairshelf_model.recommender.co_reading import count_co_reading, regress
from fairshelf_model.recommender.feedback import Taste
from fairshelf_model.recommender.largest import largest, leaders
from fairshelf_model.recommender.likes import Likes


@given(st.integers(0, 1000), st.integers(0, 400), st.integers(0, 40), st.sampled_from([2, 1000]))
def test_largest_agrees_with_a_stable_sort(seed, size, count, distinct):
    random = np.random.default_rng(seed)
    values = random.choice(np.append(random.normal(size=distinct), -np.inf), size).astype(np.float32)
    order, allowed = np.argsort(-values, kind="stable"), random.random(size) < 0.5
    order = order[values[order] > -np.inf]
    assert sorted(largest(values, count)) == sorted(order[:count])
    assert sorted(largest(values, count, allowed)) == sorted(order[allowed[order]][:count])


@given(st.lists(st.sampled_from([-2.0, 0.0, 1.0]), max_size=30), st.integers(0, 40))
def test_leaders_are_in_order_with_ties_by_row(values, count):
    scores, books = np.array(values, np.float32), np.arange(len(values), dtype=np.int32)[::-1].copy()
    assert leaders(books, scores, count)[0].tolist() == books[np.lexsort((books, -scores))][:count].tolist()


@pytest.mark.parametrize("book_count", [3, 50, 1999])
def test_retrieval_in_batches_agrees_with_sorting(book_count):
    torch.manual_seed(0)
    queries, vectors, readers = torch.randn(100, 8), torch.randn(book_count, 8), np.arange(100)
    order = (queries @ vectors.T).argsort(descending=True).cpu().numpy()
    known = Likes(readers, order[:, 0], np.ones(100, np.float32), (100, book_count))
    assert (best_books(queries, vectors, known, readers, 10) == np.roll(order, -1, 1)[:, :10]).all()


def test_co_reading_equals_the_matrix_products():
    random = np.random.default_rng(0)
    liking = (random.random((60, 15)) < 0.3) * random.uniform(0.2, 1.2, (60, 15)).astype(np.float32)
    likes = Likes(*liking.nonzero(), liking[liking > 0], liking.shape)
    read, others = (liking > 0).astype(float), 1 - np.eye(15)
    readers, books = np.maximum(read.sum(1, keepdims=True), 1), read.sum(0)
    direct = others * ((liking * books**-0.5).T @ (liking * readers**-0.5 * books**-0.3))
    expected = [
        direct,
        0.3 * direct @ direct,
        read.T @ read / (likes.popularity[:, None] + RECOMMENDER.share_damping),
        read.T @ (liking / readers) / books[:, None],
    ]
    offsets, columns, values = count_co_reading(likes, likes.popularity)
    for channel, table in zip(values.T, expected, strict=False):
        np.testing.assert_allclose(sparse.csr_array((channel, columns, offsets)).toarray(), others * table, rtol=1e-4)


def test_regression_converges_to_the_ridge_solution():
    reads = (np.random.default_rng(0).random((40, 6)) < 0.4).astype(np.float32)
    sources = Rows.of(sparse.csr_array(1 - np.eye(6)))
    sources.values[:] = 0
    regress(sources, Rows.of(sparse.csr_array(reads.T)), 2.0, 200, np.zeros(40, np.float32))
    for book in range(6):
        others = np.delete(reads, book, 1)
        expected = np.linalg.solve(others.T @ others + 2 * np.eye(5), others.T @ reads[:, book])
        np.testing.assert_allclose(sources.values[5 * book : 5 * book + 5], expected, atol=1e-4)


@given(seed=st.integers(0, 1000), share=st.sampled_from([0.02, 0.5, 1]))
def test_path_evidence_equals_the_matrix_products(model, seed, share):
    random, paths, count = np.random.default_rng(seed), model.recommender.paths, model.report.books
    liked = Taste(random.choice(count, random.integers(1, 30), replace=False), random.uniform(0.1, 2, 1).astype("f4"))
    liked = Taste(liked.books, np.resize(liked.liking, len(liked.books)))
    allowed = random.random(count) < share
    books, evidence = paths.follow(liked, np.flatnonzero(allowed)[:5], 50, allowed)
    assert allowed[books].all()
    assert len(set(books)) == len(books)

    offsets, columns, values = paths.co_read
    tables = [
        sparse.csr_array((channel, columns, offsets), (count, count))[liked.books].toarray() for channel in values.T
    ]
    links = sparse.csr_array(paths.entities_of[::-1])
    expected = [
        *(liked.liking @ table for table in tables),
        (liked.liking[:, None] * tables[0]).max(0),
        *(links @ (weights * (liked.liking @ links[liked.books])) for weights in paths.entity_weights.T),
    ]
    np.testing.assert_allclose(evidence.T, np.column_stack(expected)[books], rtol=1e-3, atol=1e-5)
