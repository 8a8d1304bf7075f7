"""Builds the responses about books' ratings and readers' biases."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from fairshelf.serving.state.view import View
from fairshelf.store.histories import Reader
from fairshelf_model.ratings.estimator import ReaderEstimate

Label = Literal["harsh", "fair", "generous", "erratic", "too few ratings"]

_RATINGS_FOR_LABEL = 5
_NOTABLE_BIAS = 0.35
_ERRATIC_CONSISTENCY = 0.35
_SUSPECT_VOTES = 10
_SUSPECT_SHARE = 0.03


class Adjustments(TypedDict):
    """The corrections to the raw mean, in stars. They add up to the debiased rating minus the raw mean."""

    rater_bias: float
    discounted_ratings: float
    prior: float


class BookRating(TypedDict):
    book_id: str
    debiased_rating: Annotated[float | None, Field(description="Null until someone rates the book.", examples=[4.12])]
    expected_rating: Annotated[float, Field(description="The same, or the prior for a book that nobody has rated.")]
    interval: Annotated[list[float], Field(description="90%.", min_length=2, max_length=2, examples=[[3.98, 4.26]])]
    raw_mean: float | None
    rating_count: int
    histogram: Annotated[dict[str, int], Field(examples=[{"1": 2, "2": 3, "3": 17, "4": 41, "5": 37}])]
    discounted_count: Annotated[int, Field(description="Ratings set aside as part of a suspect burst.")]
    adjustments: Adjustments | None
    model_version: str


class ReaderBias(TypedDict):
    user_id: str
    bias: Annotated[float, Field(description="In stars; above 0 is generous.", examples=[-0.52])]
    interval: Annotated[list[float], Field(description="90%.", min_length=2, max_length=2, examples=[[-0.8, -0.24]])]
    rating_count: int
    consistency: Annotated[float | None, Field(description="From 0 to 1; the library's usual reader has 0.5.")]
    extremeness: Annotated[float | None, Field(description="The share of their ratings at an end of the scale.")]
    label: Label
    model_version: str


class PredictedRating(TypedDict):
    user_id: str
    book_id: str
    predicted_rating: float
    own_rating: float | None
    model_version: str


class Suspect(TypedDict):
    book_id: str
    title: str | None
    star: Annotated[int, Field(description="The star that the burst piled onto.")]
    rating: BookRating


def book_rating(view: View, row: int) -> BookRating:
    model = view.model
    summary = model.live_scores.of_book(view.catalogue.work_of[row])
    if 0 < summary["count"] < view.fewest_ratings:
        summary = model.live_scores.as_unrated(view.catalogue.work_of[row])
    count, quality = int(summary["count"]), _stars(summary["quality"])
    raw, corrected_mean, weighted_mean = (_stars(summary[name]) for name in ("raw_mean", "corrected_mean", "vote_mean"))
    adjustments = Adjustments(
        rater_bias=_stars(corrected_mean - raw),
        discounted_ratings=_stars(weighted_mean - corrected_mean),
        prior=_stars(quality - weighted_mean),
    )
    return {
        "book_id": view.catalogue.books[row].book_id,
        "debiased_rating": quality if count else None,
        "expected_rating": quality,
        "interval": [_stars(summary["low"]), _stars(summary["high"])],
        "raw_mean": raw if count else None,
        "rating_count": count,
        "histogram": dict(zip("12345", summary["histogram"].tolist(), strict=True)),
        "discounted_count": round(sum(summary["discounted"].tolist())),
        "adjustments": adjustments if count else None,
        "model_version": model.version,
    }


def reader_bias(view: View, user_id: str, reader: Reader) -> ReaderBias:
    estimator, ratings = view.model.trained.ratings, view.catalogue.by_work(reader.history).ratings()
    estimate = estimator.reader(ratings)
    usual = estimator.raters.noise_variance
    consistency = usual / (usual + estimate.noise**2)
    return {
        "user_id": user_id,
        "bias": _stars(estimate.bias),
        "interval": [_stars(estimate.low), _stars(estimate.high)],
        "rating_count": estimate.ratings,
        "consistency": round(consistency, 3) if len(ratings) > 1 else None,
        "extremeness": round(np.count_nonzero(np.abs(ratings.stars - 3) > 1.5) / len(ratings), 3)
        if len(ratings)
        else None,
        "label": _label(estimate, consistency),
        "model_version": view.model.version,
    }


def predicted_rating(view: View, user_id: str, reader: Reader, row: int) -> PredictedRating:
    """Predicts the reader's rating of a book, without using their own rating of it."""
    model, work = view.model, view.catalogue.work_of[row : row + 1]
    ratings = view.catalogue.by_work(reader.history).ratings()
    own = ratings.books == work
    (predicted,) = model.trained.ratings.predict(ratings[~own], work, model.live_scores.of_books(work)["level"])
    return {
        "user_id": user_id,
        "book_id": view.catalogue.books[row].book_id,
        "predicted_rating": _stars(predicted),
        "own_rating": _stars(ratings.stars[own][0]) if own.any() else None,
        "model_version": model.version,
    }


def suspects(view: View, count: int) -> list[Suspect]:
    """Returns the books with the most ratings discounted as part of a suspect burst."""
    summaries = view.model.live_scores.summaries[: len(view.catalogue.books)]
    set_aside = summaries["discounted"].sum(1)
    rows = np.flatnonzero(set_aside >= np.maximum(_SUSPECT_VOTES, _SUSPECT_SHARE * summaries["count"]))
    return [
        {
            "book_id": view.catalogue.books[row].book_id,
            "title": view.catalogue.books[row].title,
            "star": int(summaries["discounted"][row].argmax()) + 1,
            "rating": book_rating(view, row),
        }
        for row in rows[np.argsort(-set_aside[rows], kind="stable")][:count].tolist()
    ]


def _label(estimate: ReaderEstimate, consistency: float) -> Label:
    if estimate.ratings < _RATINGS_FOR_LABEL:
        return "too few ratings"
    if consistency < _ERRATIC_CONSISTENCY:
        return "erratic"
    if abs(estimate.bias) < _NOTABLE_BIAS:
        return "fair"
    return "generous" if estimate.bias > 0 else "harsh"


def _stars(value: float) -> float:
    return round(float(value), 3)
