from fairshelf.api.routing import Served, router
from fairshelf.keys import Access
from fairshelf.records import Id
from fairshelf.serving import ratings
from fairshelf.store import histories

public = router(Access.PUBLIC, "Ratings")
for_apps = router(Access.APP, "Ratings")


@public.get("/books/{book_id}/debiased-rating")
async def debiased_rating(service: Served, book_id: Id) -> ratings.BookRating:
    """How good the book is once its raters' biases are removed, with a 90% interval."""
    return ratings.book_rating(service.live.view, book_id)


@for_apps.get("/users/{user_id}/bias")
async def reader_bias(service: Served, user_id: Id) -> ratings.ReaderBias:
    """How many stars more than others this reader gives, with a 90% interval."""
    reader = await service.read(histories.of_user, user_id)
    return ratings.reader_bias(service.live.view, user_id, reader)
