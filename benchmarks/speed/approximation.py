"""What approximate search loses. No route offers an exact search, so this calls the packages."""

import numpy as np

from benchmarks.common import DEPTH
from fairshelf.common.settings import Settings
from fairshelf.serving.state.follower import current_view
from fairshelf.store import histories
from fairshelf.store.database import Database
from fairshelf_model.constants import RECOMMENDER
from fairshelf_model.recommender.candidates.retriever import ExactRetriever
from fairshelf_model.recommender.scorer import Scorer

_READERS = 500


def against_exact(library, installation):
    settings = Settings(**installation.settings)
    database = Database(settings)
    view = current_view(settings, database, needs_model=True)
    trained, index = view.model.trained, view.model.recommender.index
    exact = ExactRetriever(trained.recommender.embeddings.vectors)
    scorers = [Scorer(trained.recommender, retriever) for retriever in (exact, index)]
    places = np.random.default_rng(1).choice(len(library.readers[1]), _READERS, replace=False)
    with database.read() as connection:
        readers = histories.of_users(connection, [library.reader(place) for place in places])
    database.close()
    fantasy = view.catalogue.works_with("genre", ["fantasy"])[: trained.report.books]
    for label, among in (("", np.ones_like(fantasy)), (", in one genre", fantasy)):
        shares = []
        for reader in readers:
            weighted, allowed = trained.weigh(reader.history, reader.key), among.copy()
            allowed[reader.history.had()] = False
            if (weighted.weights > 0).any():
                query = scorers[0].request(weighted, allowed).query.vector
                found = exact.search(query, DEPTH, allowed), index.search(query, RECOMMENDER.shortlist // 2, allowed)
                lists = [scorer.recommend(weighted, allowed, DEPTH).books for scorer in scorers]
                shares.append([np.isin(*found).mean(), np.isin(*lists).mean()])
        yield f"Of the exact top 20{label}: by vector, and as ranked", "{:.1%}, {:.1%}".format(*np.mean(shares, 0))
