"""Simulates readers with known preferences and biases, over a real catalogue or a made-up one of any size."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import ndtr

from fairshelf_model.arrays import Floats, Ints, offsets_of

_MEAN_QUALITY = 3.7
_FIRST_DAY, _DAYS = 1_704_067_200, 730
_GENRES = ("adventure", "animals", "fantasy", "history", "humour", "mystery", "poetry", "romance", "school", "science")


@dataclass(frozen=True)
class Habits:
    """The parameters of how simulated readers read and rate."""

    books_each: float = 20
    rated_share: float = 0.7
    bias_spread: float = 0.45
    noise: float = 0.7
    gathering: float = 0.0
    """The share of bias variance, from 0 to 1, that a reader's favourite genre explains, so harsh raters cluster."""


@dataclass(frozen=True)
class Simulation:
    """A simulated library. `books` and `interactions` are ready to import, and the other fields are ground truth."""

    books: pl.DataFrame
    interactions: pl.DataFrame
    true_ratings: Floats
    """For each book, the mean that it would get from the readers of the whole library."""
    true_biases: dict[str, float]
    """For each reader, how far above those means their ratings would lie."""
    favourite_genres: dict[str, str]


def made_up_books(count: int, random: np.random.Generator) -> pl.DataFrame:
    """Makes books by authors of very unequal output. Each keeps to a genre and an age, and some write series."""
    author_count = max(count // 5, 1)
    authors = np.sort((author_count * random.random(count) ** 1.6).astype(np.int64))
    genres, ages = random.choice(_GENRES, author_count), random.choice([0, 3, 6, 8, 9, 12, 14, 18], author_count)
    number, place = pl.int_range(pl.len()), pl.int_range(pl.len()).over("author")
    in_series = pl.col("author") % 2 == 0
    return pl.DataFrame({"author": authors, "genres": genres[authors], "min_age": ages[authors]}).select(
        book_id=pl.format("book-{}", number),
        title=pl.format("Simulated {} book {}", "genres", number),
        authors=pl.format("Author {}", "author"),
        series=pl.when(in_series).then(pl.format("Series {}.{}", "author", place // 6)),
        series_position=pl.when(in_series).then(place % 6 + 1),
        genres="genres",
        year=pl.Series(random.integers(1950, 2025, count)),
        language=pl.lit("en"),
        min_age="min_age",
    )


def simulate(
    books: pl.DataFrame, reader_count: int, random: np.random.Generator, habits: Habits = Habits()
) -> Simulation:
    genre_names, genres = np.unique(books["genres"].str.split("|").list.first().to_list(), return_inverse=True)
    authors = books["authors"].rank("dense").to_numpy().astype(np.int64) - 1
    bands = np.digitize(books["min_age"].to_numpy(), [6, 12])
    categories = np.unique(genres * 3 + bands, return_inverse=True)[1]
    appeal = random.lognormal(0, 0.8, len(books)) * random.lognormal(0, 0.8, authors.max() + 1)[authors]
    quality = _MEAN_QUALITY + random.normal(0, 0.22, authors.max() + 1)[authors] + random.normal(0, 0.25, len(books))

    # Each reader has three favourite books, and mostly reads the same authors and categories (genre and age band).
    first = _draw(np.zeros(len(books), np.int64), appeal, np.zeros(reader_count, np.int64), random)
    loved = np.column_stack(
        [first, _draw(categories, appeal, categories[first], random), _draw(bands, appeal, bands[first], random)]
    )
    sizes = np.ceil(habits.books_each * random.lognormal(-0.4, 0.9, reader_count)).astype(np.int64)
    readers = np.repeat(np.arange(reader_count), sizes)
    anchors = loved[readers, random.choice(3, len(readers), p=[0.5, 0.3, 0.2])]
    way = random.choice(3, len(readers), p=[0.35, 0.45, 0.2])
    chosen = np.choose(way, [_draw(groups, appeal, groups[anchors], random) for groups in (authors, categories, bands)])
    readers, chosen = np.divmod(np.unique(readers * len(books) + chosen), len(books))

    leaning = random.permutation(np.linspace(-1.6, 1.6, len(genre_names)))[genres[first]]
    own = random.normal(0, 1, reader_count)
    bias = habits.bias_spread * (habits.gathering**0.5 * leaning + (1 - habits.gathering) ** 0.5 * own)
    noise = habits.noise * random.lognormal(0, 0.15, reader_count)
    stars = np.clip(np.round(random.normal(quality[chosen] + bias[readers], noise[readers])), 1, 5)
    user_ids = pl.select(pl.format("reader-{}", pl.int_range(reader_count))).to_series()
    interactions = pl.DataFrame(
        {
            "user_id": user_ids.gather(readers),
            "book_id": books["book_id"].gather(chosen),
            "rating": pl.Series(
                np.where(random.random(len(stars)) < habits.rated_share, stars, np.nan), nan_to_null=True
            ),
            "timestamp": _FIRST_DAY + random.integers(_DAYS * 86_400, size=len(stars)),
        }
    )

    sample = random.integers(len(readers), size=4000)
    true_ratings = _expected_stars(quality, bias[readers[sample]], habits.noise)
    true_biases = _expected_stars(bias, quality[chosen[sample]], habits.noise) - true_ratings[chosen[sample]].mean()
    favourites = genre_names[genres[first]].tolist()
    return Simulation(
        books,
        interactions,
        true_ratings,
        dict(zip(user_ids, true_biases.tolist(), strict=True)),
        dict(zip(user_ids, favourites, strict=True)),
    )


def _draw(groups: Ints, appeal: Floats, wanted: Ints, random: np.random.Generator) -> Ints:
    """Draws one book from each wanted group, with probability proportional to its appeal."""
    order = np.argsort(groups, kind="stable")
    running = np.concatenate([[0], np.cumsum(appeal[order])])
    edges = running[offsets_of(np.bincount(groups))]
    places = running.searchsorted(random.uniform(edges[wanted], edges[wanted + 1]), "right") - 1
    return order[np.minimum(places, len(order) - 1)]


def _expected_stars(levels: Floats, others: Floats, noise: float) -> Floats:
    """Returns the expected rating at each level, averaged over the offsets in `others`, after rounding and clipping."""
    grid = np.linspace(levels.min(), levels.max(), 50)
    sums = grid[:, None, None] + others[:, None]
    means: Floats = 1 + ndtr((sums - np.arange(1.5, 5)) / noise).sum(2).mean(1)
    return np.interp(levels, grid, means)
