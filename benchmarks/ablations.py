"""The recommender's parts, one at a time, on validation splits of the training files.

These reach settings and scorer options that no command offers, so they call the model package.
Usage: python -m benchmarks.ablations [SECTION ...]
"""

from dataclasses import replace
from functools import cache

import numpy as np

from benchmarks.common import DATA, DEPTH, chosen, pair, row, scratch_installation, table
from fairshelf.common.settings import Settings
from fairshelf.jobs.snapshot import take_snapshot
from fairshelf.jobs.trainer_client import start_trainer
from fairshelf.store.migrations import open_database
from fairshelf_model.config import PRESETS, configure
from fairshelf_model.evaluation.metrics import ranking_quality
from fairshelf_model.evaluation.splits import hold_out_at_random
from fairshelf_model.index_building import build_index
from fairshelf_model.recommender.scorer import Scorer

SMALL = ("book-crossing", "lastfm")
NO_GRAPH = {"neighbours": 0, "attention": "none", "layer_weights": "equal"}
PAPER = {
    "As published: GCN-s, 2 layers, K 8, ur+ir+self": {},
    **{f"Aggregator {name}": {"aggregator": name} for name in ("neighbor-s", "gcn", "neighbor")},
    **{f"Layers {count}": {"layers": count} for count in (1, 3, 4)},
    **{f"K {count}": {"neighbours": count} for count in (4, 16, 32)},
    **{f"Attention {name}": {"attention": name} for name in ("none", "ir", "ur", "ur+ir")},
    "MF": NO_GRAPH | {"layers": 0},
    "LightGCN, 3 layers": NO_GRAPH | {"layers": 3},
}
DEFAULT = {"The default preset": {}, "With ir attention": {"attention": "ir"}, "With no graph layer": {"neighbours": 0}}


@cache
def snapshot_of(name):
    with scratch_installation() as installation:
        installation.load(DATA / name, "ratings" if name == "goodbooks" else "train")
        return take_snapshot(open_database(Settings(**installation.settings)))


class Trial:
    def __init__(self, name, held=None, preset="default", **network):
        library = snapshot_of(name).library
        everything = library.interactions
        if held is None:
            held = hold_out_at_random(everything.readers, 0.2, np.random.default_rng(0))
        self.known, self.held_out = everything[~held], everything[held]
        self.readers = np.random.default_rng(0).permutation(np.unique(self.held_out.readers))[:3000]
        config = configure(preset, {"recommender": {"network": network}})
        with scratch_installation() as scratch, start_trainer() as trainer:
            self.model = trainer.fit(
                replace(library, interactions=self.known), config, scratch.home.parent, lambda *_: None
            )
        self.scorer = Scorer(self.model.recommender, build_index(self.model, self.known))

    def judge(self, lists):
        return ranking_quality(lists, [self.held_out.of_reader(reader).books for reader in self.readers], DEPTH).mean(0)

    def quality(self, among=True, **options):
        lists = []
        for reader in self.readers:
            history, allowed = self.known.of_reader(reader), np.ones(self.model.report.books, bool) & among
            allowed[history.had()] = False
            lists.append(self.scorer.recommend(self.model.weigh(history, reader), allowed, DEPTH, **options).books)
        return self.judge(lists)


def variants(preset, settings):
    table("Recall / NDCG", *SMALL)
    for label, network in settings.items():
        row(label, *(pair(Trial(name, preset=preset, **network).quality()) for name in SMALL))


def retrieval():
    table("Recall", "Through FAISS", "Scoring every book")
    for name, preset in [(name, preset) for name in SMALL for preset in PRESETS] + [("amazon-book", "default")]:
        trial = Trial(name, preset=preset)
        exact = trial.quality(shortlist=2 * trial.model.report.books)
        row(f"{name}, {preset}", f"{trial.quality()[0]:.4f}", f"{exact[0]:.4f}")


def unread_books():
    """A tenth of goodbooks loses every read, and each reader's are looked for among that tenth."""
    snapshot = snapshot_of("goodbooks")
    unread = np.random.default_rng(0).random(len(snapshot.books)) < 0.1
    trial = Trial("goodbooks", unread[snapshot.library.interactions.books])
    by_author = {}
    for key in np.flatnonzero(unread):
        for author in snapshot.books[key].authors:
            by_author.setdefault(author, []).append(key)

    def author_match(reader):
        authors = [author for key in trial.known.of_reader(reader).books for author in snapshot.books[key].authors]
        matches = np.bincount(
            np.array([key for name in authors for key in by_author.get(name, [])], int), minlength=len(unread)
        )
        return np.argsort(-(matches + unread), kind="stable")[:DEPTH]

    table("Books that nobody has read", "Recall / NDCG")
    row("Author match", pair(trial.judge([author_match(reader) for reader in trial.readers])))
    row("Fairshelf", pair(trial.quality(among=unread)))


if __name__ == "__main__":
    sections = {"paper": lambda: variants("paper", PAPER), "default": lambda: variants("default", DEFAULT)}
    for section in chosen(sections | {"retrieval": retrieval, "unread-books": unread_books}):
        section()
