"""Scores a book by updating its prior with its votes, discounting suspect piles of one star value."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fairshelf_model.arrays import Floats, Ints
from fairshelf_model.constants import BookScoreConstants
from fairshelf_model.ratings.vote_sums import STARS, VoteSums

QUALITY_GRID = np.linspace(1, 5, 41)


class Scores(NamedTuple):
    quality: Floats
    variance: Floats
    vote_mean: Floats
    """The weighted mean of the corrected votes; the prior where there are none."""
    vote_precision: Floats
    discounted: Floats
    """The number of votes set aside as part of a pile, with shape (books, STARS)."""


@dataclass(frozen=True)
class BookScoreModel:
    prior: Floats
    """Each book's prior quality, with shape (books + 1,). The last entry is for any book added after training."""
    prior_variance: Floats
    audience: Floats
    """What the book's natural audience adds to its score; see `natural_audience`."""
    star_shares: Floats
    """The library's distribution of stars for a book of each quality, with shape (QUALITY_GRID, STARS)."""
    constants: BookScoreConstants = field(default_factory=BookScoreConstants)

    def score(self, books: Ints, vote_sums: VoteSums) -> Scores:
        """Returns the books' posterior scores. `vote_sums` holds one row for each of `books`."""
        rows = np.minimum(books, len(self.prior) - 1)
        prior, prior_precision = self.prior[rows], 1 / self.prior_variance[rows]
        kept = np.ones_like(vote_sums.counts)
        for number in range(self.constants.capping_passes + 1):
            precision, total = np.einsum("bcs,bcsm->mb", kept, vote_sums.cells[..., 1:])
            quality = (total + prior * prior_precision) / (precision + prior_precision)
            if number < self.constants.capping_passes:
                kept = self._share_kept(vote_sums.counts, quality)
        voted = vote_sums.counts.any((1, 2))
        return Scores(
            quality=np.clip(quality, 1, 5),
            variance=1 / (precision + prior_precision),
            vote_mean=np.divide(total, precision, out=prior.copy(), where=voted),
            vote_precision=precision * voted,
            discounted=((1 - kept) * vote_sums.counts).sum(1),
        )

    def _share_kept(self, counts: Floats, quality: Floats) -> Floats:
        """Caps each band's count of a star at what its other votes on the book make plausible.

        An honest crowd spreads over the stars; a campaign piles onto one. Seasoned raters are never
        capped, and their own spread over the book widens what is plausible for the others.
        """
        place = np.interp(quality, QUALITY_GRID, np.arange(len(QUALITY_GRID)))[:, None]
        below = np.minimum(place[:, 0].astype(np.int64), len(QUALITY_GRID) - 2)
        above = place - below[:, None]
        usual = self.star_shares[below] * (1 - above) + self.star_shares[below + 1] * above
        seasoned = counts[:, -1] + self.constants.seasoned_prior_votes * usual
        shares = np.maximum(usual, seasoned / seasoned.sum(1, keepdims=True))[:, None]  # (books, 1, STARS)
        # Given the votes for other stars, the count of this one is negative binomial.
        expected = (counts.sum(2, keepdims=True) - counts + 1) * shares / (1 - shares)
        excess, deviations = self.constants.tolerated_excess, self.constants.tolerated_deviations
        plausible = 1 + excess * expected + deviations * np.sqrt(expected / (1 - shares))
        kept: Floats = np.minimum(plausible / np.maximum(counts, 1), 1)
        kept[:, -1] = 1
        return kept


def fit_star_shares(vote_sums: VoteSums, quality: Floats) -> Floats:
    """Returns a smoothed histogram of stars for each quality, falling back on a binomial where books are few."""
    chance = np.clip((QUALITY_GRID[:, None] - 1) / 4, 0.03, 0.97)
    binomial = np.array([1, 4, 6, 4, 1]) * chance ** np.arange(STARS) * (1 - chance) ** np.arange(STARS)[::-1]
    histograms = vote_sums.counts.sum(1)
    # No single book, however much rated, sets what is usual.
    histograms *= np.minimum(1, 50 / np.maximum(histograms.sum(1, keepdims=True), 1))
    nearness = np.exp(-0.5 * ((QUALITY_GRID[:, None] - quality) / 0.1) ** 2)
    counts = nearness @ histograms + 50 * (0.95 * binomial + 0.05 / STARS)
    shares: Floats = counts / counts.sum(1, keepdims=True)
    return shares
