"""Answers about a book's rating and a reader's bias."""

import numpy as np
from typing_extensions import TypedDict

from fairshelf.serving.live import View
from fairshelf.store.histories import Reader


class BookRating(TypedDict):
    book_id: str
    debiased_rating: float | None
    expected_rating: float
    interval: tuple[float, float]
    raw_mean: float | None
    rating_count: int
    model_version: str


class ReaderBias(TypedDict):
    user_id: str
    bias: float
    interval: tuple[float, float]
    rating_count: int
    model_version: str


def book_rating(view: View, book_id: str) -> BookRating:
    model = view.model
    summary = model.ledger.of_books(np.array([view.catalogue.row_of(book_id)]))[0]
    count = int(summary["count"])
    return {
        "book_id": book_id,
        "debiased_rating": _stars(summary["quality"]) if count else None,
        "expected_rating": _stars(summary["quality"]),
        "interval": (_stars(summary["low"]), _stars(summary["high"])),
        "raw_mean": _stars(summary["raw_mean"]) if count else None,
        "rating_count": count,
        "model_version": model.version,
    }


def reader_bias(view: View, user_id: str, reader: Reader) -> ReaderBias:
    estimate = view.model.trained.ratings.reader(reader.history.ratings())
    return {
        "user_id": user_id,
        "bias": _stars(estimate.bias),
        "interval": (_stars(estimate.low), _stars(estimate.high)),
        "rating_count": estimate.ratings,
        "model_version": view.model.version,
    }


def _stars(value: float) -> float:
    return round(float(value), 3)
