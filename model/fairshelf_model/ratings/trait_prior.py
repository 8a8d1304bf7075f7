"""Predicts a book's quality from its traits by ridge regression, with a variance for each relation."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from fairshelf_model.arrays import Floats, Ints, sum_by
from fairshelf_model.graph_matrix import link_matrix
from fairshelf_model.library import KnowledgeGraph

_FOLDS = 32
_PROBES = 4
_ITERATIONS = 8
_FIRST_TRAIT_VARIANCE = 0.004
USUAL_QUALITY_VARIANCE = 0.09
_PRIOR_BOOKS = 3


class TraitPrior(NamedTuple):
    shift: Floats
    """Each book's expected distance from the mean, fitted without that book's own ratings."""
    unknown: Floats
    """The variance of each book's traits that other books leave unexplained."""
    known: Floats
    """The variance of each book's traits that other books explain."""
    own_variance: float
    """The variance of books around what their traits say."""


def fit_trait_prior(traits: KnowledgeGraph, gaps: Floats, precision: Floats, random: np.random.Generator) -> TraitPrior:
    """Fits the regression. `gaps` is each book's observed distance from the mean; `precision` is zero if unrated."""
    traits = traits.shared()
    links = link_matrix(traits)
    relations = np.zeros(traits.entity_count, np.int64)
    relations[traits.entities] = traits.relations
    variances, own_variance = _estimate_variances(links, relations, gaps, precision, random)

    weights = precision / (1 + precision * own_variance)
    folds = random.integers(_FOLDS, size=traits.book_count)
    outside_fold = weights[:, None] * (folds[:, None] != np.arange(_FOLDS))
    effects: Floats = variances[:, None] * (links.T @ _solve(links, variances, outside_fold, gaps[:, None]))
    others_precision = (
        sum_by(traits.entities, weights[traits.books], traits.entity_count)[traits.entities] - weights[traits.books]
    )
    before = variances[traits.entities]
    after = before / (1 + before * others_precision)
    return TraitPrior(
        shift=sum_by(traits.books, effects[traits.entities, folds[traits.books]], traits.book_count),
        unknown=sum_by(traits.books, after, traits.book_count),
        known=sum_by(traits.books, before - after, traits.book_count),
        own_variance=own_variance,
    )


def _estimate_variances(
    links: sparse.csr_array, relations: Ints, gaps: Floats, precision: Floats, random: np.random.Generator
) -> tuple[Floats, float]:
    """Estimates the variances by fixed-point maximum likelihood, with random probes for the traces."""
    variances, own_variance = np.full(links.shape[1], _FIRST_TRAIT_VARIANCE), USUAL_QUALITY_VARIANCE
    probes = random.choice([-1.0, 1.0], (len(gaps), _PROBES))
    count = int(relations.max(initial=0)) + 1
    for _ in range(_ITERATIONS):
        weights = precision / (1 + precision * own_variance)
        solved = _solve(links, variances, weights[:, None], np.column_stack([gaps, probes]))
        spread = links.T @ solved
        energy = sum_by(relations, (variances * spread[:, 0]) ** 2, count)
        freedom = sum_by(relations, variances * (spread[:, 1:] * (links.T @ probes)).mean(1), count)
        variances = ((energy + _FIRST_TRAIT_VARIANCE / 4) / (np.maximum(freedom, 0) + 1))[relations]
        own_energy = own_variance**2 * solved[:, 0] @ solved[:, 0]
        own_freedom = own_variance * (solved[:, 1:] * probes).mean(1).sum()
        own_variance = float((own_energy + _PRIOR_BOOKS * USUAL_QUALITY_VARIANCE) / (own_freedom + _PRIOR_BOOKS))
    return variances, own_variance


def _solve(links: sparse.csr_array, variances: Floats, weights: Floats, targets: Floats) -> Floats:
    """Solves (links . variances . links' + 1 / weights) x = targets for each column; weights may be zero."""
    roots = np.sqrt(weights).astype(np.float32)
    right = (roots * targets).astype(np.float32)
    scaled = (links * variances.astype(np.float32)).tocsr()
    backward = links.T.tocsr()

    def product(flat: Floats) -> Floats:
        block = flat.reshape(right.shape)
        result: Floats = block + roots * (scaled @ (backward @ (roots * block)))
        return result.ravel()

    system = LinearOperator((right.size, right.size), product, dtype=np.float32)
    solution, _ = cg(system, right.ravel(), rtol=1e-2, maxiter=300)
    result: Floats = roots * solution.reshape(right.shape)
    return result
