"""Features of the words that a candidate shares with the reader's books: TF-IDF cosines, summed over the history."""

from collections.abc import Callable

from fairshelf_model.arrays import Floats
from fairshelf_model.recommender.candidates.sparse_sums import row_products
from fairshelf_model.recommender.content_tables import ContentTables, TfIdf
from fairshelf_model.recommender.ranking.features.feature import Feature, FeatureGroup
from fairshelf_model.recommender.request import Candidates, Request


def _group(name: str, table_of: Callable[[ContentTables], TfIdf]) -> FeatureGroup:
    def compute(request: Request, candidates: Candidates) -> Floats:
        table = table_of(request.contents)
        return row_products(*request.liked, candidates.books, table.words_of, None, table.places)

    feature = Feature(name, long_tailed=True, monotonic=True, initial_weight=0.3)
    return FeatureGroup([feature], compute, needs_dates=True, is_reweighted=True)


OF_TITLE = _group("title_words", lambda contents: contents.titles)
OF_TEXT = _group("words", lambda contents: contents.texts)
