"""The routes for debiased ratings, readers' biases and predicted ratings."""

from typing import Annotated

from fastapi import Query
from pydantic import Field
from typing_extensions import TypedDict

from fairshelf.api.routing import Granted, Served, router
from fairshelf.common.keys import Access
from fairshelf.domain.records import Id, Record
from fairshelf.serving import ratings

public = router(Access.PUBLIC, "Ratings")
for_apps = router(Access.APP, "Ratings")
for_admins = router(Access.ADMIN, "Ratings")


class BookIds(Record):
    book_id: list[Id] = Field(max_length=100)


class Count(Record):
    n: int = Field(50, ge=1, le=1000)


class BookRatings(TypedDict):
    items: list[ratings.BookRating]
    unknown: list[str]


class Suspects(TypedDict):
    items: list[ratings.Suspect]


@public.get("/books/{book_id}/debiased-rating")
async def debiased_rating(service: Served, access: Granted, book_id: Id) -> ratings.BookRating:
    """Returns the book's rating with its raters' biases removed, and the adjustments made to its raw mean."""
    view = service.view_for(access).with_model()
    return ratings.book_rating(view, view.catalogue.row_of(book_id))


@public.get("/debiased-ratings")
async def debiased_ratings(service: Served, access: Granted, query: Annotated[BookIds, Query()]) -> BookRatings:
    """Returns the debiased ratings of several books, in the order requested."""
    view = service.view_for(access).with_model()
    rows = {book_id: view.catalogue.find(book_id) for book_id in query.book_id}
    return {
        "items": [ratings.book_rating(view, row) for row in rows.values() if row is not None],
        "unknown": [book_id for book_id, row in rows.items() if row is None],
    }


@for_apps.get("/users/{user_id}/bias")
async def reader_bias(service: Served, user_id: Id) -> ratings.ReaderBias:
    """Returns how many stars above or below other readers this reader rates, and how consistently."""
    reader = await service.reader(user_id)
    return ratings.reader_bias(service.live.view, user_id, reader)


@for_apps.get("/users/{user_id}/predicted-rating/{book_id}")
async def predicted_rating(service: Served, user_id: Id, book_id: Id) -> ratings.PredictedRating:
    """Predicts this reader's rating of the book, from its quality and their bias and taste."""
    reader = await service.reader(user_id)
    view = service.live.view.with_model()
    return ratings.predicted_rating(view, user_id, reader, view.catalogue.row_of(book_id))


@for_admins.get("/admin/suspect-books")
def suspect_books(service: Served, query: Annotated[Count, Query()]) -> Suspects:
    """Lists the books that got a burst of one star value from raters with short histories, worst first."""
    return {"items": ratings.suspects(service.live.view, query.n)}
