"""The NumPy and Numba copies that serve requests, against the torch networks that were trained."""

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from fairshelf_model.propagation import Edges, array, tensor
from fairshelf_model.ratings.heads import READER_INPUTS, PriorHead, TasteHead
from fairshelf_model.ratings.network import PriorNetwork, TasteNetwork
from fairshelf_model.recommender.ranking.features.groups import all_features
from fairshelf_model.recommender.ranking.training import RankerNetwork

SEEDS = st.integers(0, 1000)


def randomised(network, seed):
    torch.manual_seed(seed)
    for parameter in network.parameters():
        parameter.data = torch.randn_like(parameter) / 2
    return network


@given(SEEDS, st.sampled_from([1, 50]))
def test_the_ranker(seed, count):
    random, features = np.random.default_rng(seed), all_features()
    long_tailed = sum(feature.long_tailed for feature in features)
    scales, spreads = random.uniform(0.1, 3, long_tailed).astype("f4"), random.uniform(0.2, 3, len(features))
    network = randomised(RankerNetwork(features, tensor(random.normal(1, spreads, (500, len(features))))), seed)
    # These are wider than the sample, so that the bounds on the hidden layer's inputs come into play.
    inputs = random.normal(1, 4 * spreads, (count, len(features))).astype("f4")
    squashed = tensor(np.hstack([np.arcsinh(inputs[:, :long_tailed] / scales), inputs[:, long_tailed:]]))
    # The export leaves out a constant, which changes no order.
    expected = array(
        network((squashed - network.centre) / network.spread) + network.centre / network.spread @ network.direct
    )
    np.testing.assert_allclose(network.export(scales).scores(inputs.T.copy()), expected, rtol=1e-3, atol=1e-3)


@given(SEEDS, st.sampled_from([1, 20]))
def test_the_prior_head(seed, count):
    network = randomised(PriorNetwork(READER_INPUTS, 0.2), seed)
    inputs = np.random.default_rng(seed).normal(size=(count, READER_INPUTS))
    mean, log_variance = array(network(tensor(inputs))).T
    np.testing.assert_allclose(PriorHead(network.export())(inputs), [mean, np.exp(log_variance)], rtol=1e-4, atol=1e-5)


@given(SEEDS)
def test_the_taste_head(seed):
    random, shape = np.random.default_rng(seed), (4, 9)
    readers, books = np.nonzero(random.random(shape) < 0.6)
    residuals, counts = random.normal(size=len(books)), np.bincount(readers, minlength=4)
    traits = Edges(np.arange(9), np.arange(9) % 3, (9, 3)).weighted(random.random(9))
    network = randomised(TasteNetwork(4, torch.zeros(9, 5), traits, convolution=True), seed)
    edges = Edges(readers, books, shape).weighted(residuals / np.sqrt(counts + 1)[readers])
    reader_factors, book_factors = map(array, network(edges, tensor(random.random((9, 1)))))
    head = TasteHead(array(network.messages()), network.reader_network.export(), book_factors)
    served = [head(books[readers == reader], residuals[readers == reader], np.arange(9)) for reader in range(4)]
    np.testing.assert_allclose(served, reader_factors @ book_factors.T, rtol=1e-3, atol=1e-4)
