"""Lists of books."""

from typing import Literal

from typing_extensions import TypedDict

from fairshelf.serving.live import View
from fairshelf.store.histories import Reader
from fairshelf_model.recommender.scorer import Ranking


class Item(TypedDict):
    book_id: str
    title: str | None
    authors: tuple[str, ...]
    isbn: str | None
    image_url: str | None
    score: float
    debiased_rating: float | None
    rating_count: int


class Recommendations(TypedDict):
    user_id: str | None
    model_version: str
    source: Literal["personal", "popular"]
    items: list[Item]


def rank(view: View, reader: Reader, count: int) -> Ranking:
    model = view.model
    allowed = view.catalogue.listed[: model.trained.report.books].copy()
    known = reader.history[reader.history.books < len(allowed)]
    allowed[known.had()] = False
    return model.scorer.recommend(model.trained.taste_of(known, reader.key), allowed, count)


def recommend(view: View, user_id: str, reader: Reader, count: int) -> Recommendations:
    model, catalogue, ranking = view.model, view.catalogue, rank(view, reader, count)
    summaries = model.ledger.of_books(ranking.books)
    items: list[Item] = [
        {
            "book_id": book.book_id,
            "title": book.title,
            "authors": book.authors,
            "isbn": book.isbn,
            "image_url": book.image_url,
            "score": round(score, 4),
            "debiased_rating": round(quality, 3) if ratings else None,
            "rating_count": ratings,
        }
        for book, score, quality, ratings in zip(
            (catalogue.books[row] for row in ranking.books.tolist()),
            ranking.scores.tolist(),
            summaries["quality"].tolist(),
            summaries["count"].tolist(),
            strict=True,
        )
    ]
    source: Literal["personal", "popular"] = "personal" if ranking.personal else "popular"
    return {"user_id": user_id, "model_version": model.version, "source": source, "items": items}
