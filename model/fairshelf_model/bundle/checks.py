"""Checks that a model's arrays fit one another and this version's kernels, since Numba checks no bounds."""

from collections.abc import Iterator
from typing import Any

from fairshelf_model.library import Kind
from fairshelf_model.model import Model
from fairshelf_model.ratings.heads import READER_INPUTS, Perceptron
from fairshelf_model.ratings.vote_sums import STARS
from fairshelf_model.recommender.candidates import transitions
from fairshelf_model.recommender.candidates.co_occurrence import CHANNELS
from fairshelf_model.recommender.candidates.path_tables import ENTITY_WEIGHTINGS
from fairshelf_model.recommender.candidates.sources import SOURCES
from fairshelf_model.recommender.ranking.features.book import BOOK_FEATURES
from fairshelf_model.recommender.ranking.features.groups import all_features

Shapes = Iterator[tuple[str, Any, tuple[int, ...]]]


def misfit(model: Model) -> str | None:
    """Returns a description of the model's first inconsistency, or None if there is none."""
    recommender = model.recommender
    inputs = recommender.ranker.inputs if recommender.ranker else ()
    computable = {feature.name for feature in all_features(bool(recommender.contents))} - (
        BOOK_FEATURES.keys() - recommender.book_feature_names
    )
    for what, names, known in (
        ("ranker's input", inputs, computable),
        ("book feature", recommender.book_feature_names, BOOK_FEATURES.keys()),
        (
            "source of candidates",
            recommender.sources,
            [name for name, each in SOURCES.items() if recommender.contents or not each.needs_dates],
        ),
    ):
        if unknown := [name for name in names if name not in known]:
            return f"its {what} {unknown[0]!r} needs a newer Fairshelf"
    for name, array, shape in (*_recommender_shapes(model), *_dated_shapes(model), *_rating_shapes(model)):
        if array.shape != shape:
            return f"the shape of its {name} is {array.shape}, where {shape} is needed"
    return None


def _recommender_shapes(model: Model) -> Shapes:
    recommender, books = model.recommender, model.report.books
    paths, entities, vectors = recommender.paths, len(recommender.entities.keys), recommender.embeddings.vectors
    yield "book vectors", vectors, (books, vectors.shape[-1])
    yield "popularity", recommender.popularity, (books,)
    yield "book features", recommender.book_features, (books, len(recommender.book_feature_names))
    yield "co-reading offsets", paths.co_read.offsets, (books + 1,)
    yield "co-reading values", paths.co_read.values, (len(paths.co_read.columns), len(CHANNELS))
    yield "books' entities", paths.entities_of.offsets, (books + 1,)
    yield "entities' books", paths.books_of.offsets, (entities + 1,)
    yield "entity weights", paths.entity_weights, (entities, len(ENTITY_WEIGHTINGS))
    yield "weights by kind", model.feedback.of_kind, (len(Kind),)
    yield "weights by stars", model.feedback.of_stars, (STARS,)
    yield "shares of bias", model.feedback.share_of_bias, (STARS,)
    if ranker := recommender.ranker:
        inputs, units = len(ranker.inputs), len(ranker.output)
        yield (
            "ranker's scales",
            ranker.scales,
            (sum(each.long_tailed for each in all_features() if each.name in ranker.inputs),),
        )
        yield "ranker's direct weights", ranker.direct, (inputs,)
        yield "ranker's bounds", ranker.bounds, (2, inputs)
        yield "ranker's hidden weights", ranker.hidden, (inputs, units)
        yield "ranker's hidden biases", ranker.hidden_bias, (units,)


def _dated_shapes(model: Model) -> Shapes:
    recommender, books = model.recommender, model.report.books
    if contents := recommender.contents:
        for name, table in (("title words", contents.titles), ("words", contents.texts)):
            yield f"books' {name}", table.words_of.offsets, (books + 1,)
            yield f"{name}' books", table.books_of.offsets, (len(table.keys) + 1,)
        for name in ("series", "positions", "places"):
            yield f"volumes' {name}", getattr(contents.volumes, name), (books,)
    if transitions.SOURCE.name in recommender.sources:
        links = transitions.links_of(recommender)
        yield "transitions' offsets", links.offsets, (books + 1,)
        yield "transitions' values", links.values, (len(links.columns), len(transitions.CHANNELS))
        yield "transitions' strengths", recommender.tables["transition_strengths"], (len(links.columns),)


def _rating_shapes(model: Model) -> Shapes:
    ratings, books = model.ratings, model.report.books
    yield "rating features", ratings.raters.book_features, (books + 1, READER_INPUTS - 1)
    yield "vote sums", ratings.vote_sums.cells, (books, len(ratings.vote_sums.record_bands) + 1, STARS, 3)
    yield "book scores", ratings.summaries, (books,)
    yield from _perceptron_shapes("reader prior", ratings.raters.bias_prior.network, READER_INPUTS, 2)
    if ratings.taste:
        factors = ratings.taste.messages.shape[1]
        yield from _perceptron_shapes("taste head", ratings.taste.reader_network, factors, factors)


def _perceptron_shapes(name: str, network: Perceptron, inputs: int, outputs: int) -> Shapes:
    units = len(network.hidden_bias)
    yield f"{name}'s hidden weights", network.hidden, (inputs, units)
    yield f"{name}'s output weights", network.output, (units, outputs)
    yield f"{name}'s output biases", network.output_bias, (outputs,)
