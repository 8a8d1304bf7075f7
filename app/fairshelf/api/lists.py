"""The routes that return lists of books: recommendations, similar books, top books and search."""

from functools import cache
from typing import Annotated

import orjson
from fastapi import Query, Response
from pydantic import Field

from fairshelf.api.bodies import BodyLimit
from fairshelf.api.metrics import SOURCES
from fairshelf.api.routing import Granted, Served, router
from fairshelf.common.keys import Access
from fairshelf.domain.records import Id
from fairshelf.serving.batcher import take_turns
from fairshelf.serving.catalogue.facets import Facets, count_facets
from fairshelf.serving.lists import lists
from fairshelf.serving.lists.filters import Filters, ListOptions, select
from fairshelf.serving.lists.pages import Listing, Page

public = router(Access.PUBLIC, "Lists")
for_apps = router(Access.APP, "Lists")
_sources = cache(SOURCES.labels)

# Anyone can have the public key, so this is little more than the fullest valid body needs.
_PUBLIC_BODY = BodyLimit(mebibytes=1, values=2500, fields=100, mebibytes_at_once=64)


class FromBooks(ListOptions):
    model_config = {"json_schema_extra": {"examples": [{"books": ["matilda", "holes"], "age": 10, "n": 5}]}}

    books: list[Id] = Field([], max_length=500, fail_fast=True, description="Books that the reader liked.")


class BookList(ListOptions):
    user_id: Id | None = Field(None, description="Applies this reader's profile and history. Needs the API key.")


class FacetOptions(Filters):
    n: int = Field(100, ge=1, le=1000, description="The most values of each kind.")


class TopList(BookList):
    by: lists.TopOrder = "rating"


@for_apps.get("/recommend/{user_id}", response_model=lists.Recommendations)
async def recommend(service: Served, user_id: Id, query: Annotated[ListOptions, Query()]) -> Response:
    """Recommends the books that this reader should have next. An unknown reader gets popular books."""
    reader = await service.reader(user_id)
    return await _recommendations(lists.recommend(service.live.view, user_id, reader, query), user_id)


@public.post("/recommend", response_model=lists.Recommendations)
async def recommend_from_books(service: Served, access: Granted, body: Annotated[FromBooks, _PUBLIC_BODY]) -> Response:
    """Recommends books to an anonymous reader, given a few that they liked. Nothing is stored."""
    return await _recommendations(lists.recommend_from(service.view_for(access), body.books, body), None)


@public.get("/books/{book_id}/similar", response_model=Page)
async def similar_books(service: Served, access: Granted, book_id: Id, query: Annotated[BookList, Query()]) -> Response:
    """Lists the books most like this one."""
    reader = await service.reader(query.user_id)
    return _as_json(lists.similar(service.view_for(access), book_id, query.user_id, reader, query).page())


@public.get("/books/top", response_model=Page)
async def top_books(service: Served, access: Granted, query: Annotated[TopList, Query()]) -> Response:
    """Lists the top books by debiased rating, by recent popularity or by year of publication."""
    reader = await service.reader(query.user_id)
    return _as_json(lists.top(service.view_for(access), query.by, query.user_id, reader, query).page())


@public.get("/books", response_model=Page)
async def search_books(service: Served, access: Granted, query: Annotated[BookList, Query()]) -> Response:
    """Searches titles, authors, series, genres and descriptions, or finds an ISBN."""
    reader = await service.reader(query.user_id)
    return _as_json(lists.search(service.view_for(access), query.user_id, reader, query).page())


@public.get("/facets")
def facets(service: Served, access: Granted, query: Annotated[FacetOptions, Query()]) -> Facets:
    """Lists the genres, tags and languages of the books that pass these filters, commonest first, with their counts."""
    view = service.view_for(access)
    selection = select(view, query, lists.NOBODY.profile, lists.NOBODY.history)
    return count_facets(view.catalogue, selection.works, selection.editions, query.n)


async def _recommendations(listing: Listing, user_id: str | None) -> Response:
    for step in (listing.rank, listing.arrange):
        await take_turns()
        step()
    await take_turns()
    answer = lists.as_recommendations(listing, user_id)
    _sources(answer["source"]).inc()
    return _as_json(answer)


def _as_json(page: Page) -> Response:
    """Serialises a page without Pydantic, which takes four times as long. A page is built with only its own fields."""
    return Response(orjson.dumps(page), media_type="application/json")
