"""What each part adds to the next book, on the latest fifth of each training file.

Usage: python -m benchmarks.next_book_parts [SET ...]
"""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from unittest.mock import patch

from benchmarks.common import DATA, chosen, pair, row, scratch_installation, table
from fairshelf.common.settings import Settings
from fairshelf.jobs.snapshot import take_snapshot
from fairshelf.store.migrations import open_database
from fairshelf_model.config import TrainingConfig
from fairshelf_model.evaluation.splits import hold_out_latest
from fairshelf_model.recommender import training, validation
from fairshelf_model.recommender.bikagcn.trainer import Trainer
from fairshelf_model.recommender.candidates.sources import SOURCES
from fairshelf_model.recommender.feedback import feedback_weights
from fairshelf_model.recommender.folds import Fold
from fairshelf_model.recommender.interaction_matrix import InteractionMatrix
from fairshelf_model.recommender.ranking.features import groups
from fairshelf_model.recommender.ranking.features.book import BOOK_FEATURES
from fairshelf_model.training import train

_VISITS = 5000
_UNDATED_FEATURES = {name: each for name, each in BOOK_FEATURES.items() if not each.needs_dates}


def without(source, *fragments):
    """Leaves out a source, and each group that has a feature with one of these fragments in its name."""
    kept = [each for each in groups.GROUPS if not any(part in each.features[0].name for part in fragments)]
    sources = {name: each for name, each in SOURCES.items() if name != source}
    return [patch.object(groups, "GROUPS", kept), patch.dict(SOURCES, sources, clear=True)]


PARTS = {
    "Everything": [],
    "Without words": without("words", "words"),
    "Without what is read after what": without("transitions", "read_after"),
    "Without the next volume": without("next_volumes", "next_volume"),
    "Without trending": without("trending", "trending"),
    "Without fading or recency": [
        *without(None, "days_away"),
        patch.object(training, "learn_fade_days", lambda *_: None),
    ],
    "Without the ages of a book's reads": [patch.dict(BOOK_FEATURES, _UNDATED_FEATURES, clear=True)],
    "With the network trained at random": [patch.object(training, "Trainer", lambda *given: Trainer(*given[:4]))],
}


def parts(name):
    with scratch_installation() as installation:
        installation.load(DATA / name)
        library = take_snapshot(open_database(Settings(**installation.settings))).library
    everything, shape = library.interactions, (library.reader_count, library.book_count)
    held, weights = hold_out_latest(everything.times, 0.2), feedback_weights(everything, 0)
    fold = Fold(InteractionMatrix.of(everything, weights, shape), held[weights > 0], library.loans())
    table(name, "Recall / NDCG")
    for label, patches in PARTS.items():
        with ExitStack() as changed:
            for each in patches:
                changed.enter_context(each)
            model = train(replace(library, interactions=everything[~held]), TrainingConfig(), lambda *_: None)
            changed.enter_context(patch.object(validation, "_MOST_JUDGES", _VISITS))
            report = validation.validate(model.recommender, fold, fold.readers, [])
        row(label, pair((report.recall, report.ndcg)))
    row("Item-kNN + TF-IDF", pair((report.knn_recall, report.knn_ndcg)))


if __name__ == "__main__":
    for section in chosen(
        {name: partial(parts, name) for name in ("swiss-library", "goodreads-shelves", "amazon-beauty")}
    ):
        section()
