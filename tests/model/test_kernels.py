import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from fairshelf_model.arrays import Rows
from fairshelf_model.recommender.co_reading import regress
from fairshelf_model.recommender.feedback import Taste
from fairshelf_model.recommender.largest import largest


@given(
    st.lists(st.sampled_from([-np.inf, -2.0, 0.0, 1.0]) | st.floats(-9, 9, width=32), max_size=30), st.integers(0, 40)
)
def test_largest_agrees_with_sorting(values, count):
    array = np.array(values, np.float32)
    expected = sorted((value for value in values if value > -np.inf), reverse=True)[:count]
    assert sorted(array[largest(array, count)], reverse=True) == expected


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
