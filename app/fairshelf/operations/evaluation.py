"""Measures how good a model trained on this store would be. Nothing is published."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl

from fairshelf.common.errors import InvalidError
from fairshelf.imports.headings import INTERACTIONS
from fairshelf.imports.interactions.events import one_row_a_pair, read_events
from fairshelf.imports.options import ImportOptions
from fairshelf.imports.summary import Summary
from fairshelf.imports.table import Table
from fairshelf.jobs.snapshot import take_snapshot
from fairshelf.jobs.trainer_client import start_trainer
from fairshelf.serving.catalogue.catalogue import Catalogue
from fairshelf.serving.lists import lists
from fairshelf.serving.lists.filters import ListOptions
from fairshelf.serving.state.live_model import LiveModel
from fairshelf.serving.state.view import View
from fairshelf.store import readers
from fairshelf.store.database import Database
from fairshelf.store.histories import Reader
from fairshelf_model.arrays import Ints, Mask
from fairshelf_model.config import Frozen, TrainingConfig
from fairshelf_model.evaluation import splits
from fairshelf_model.evaluation.ranking import Question, RankingResult, evaluate_ranking, wanted
from fairshelf_model.evaluation.ratings import RatingsResult, choose_judges, evaluate_ratings
from fairshelf_model.index_building import build_index
from fairshelf_model.library import DAY, Interactions, Library, Loans, Progress
from fairshelf_model.recommender.content_tables import TfIdf

_HELD_OUT = 0.2


@dataclass(frozen=True)
class Plan:
    """The settings of an evaluation: the training config, the split, the list length and the most readers to judge."""

    config: TrainingConfig
    split: Literal["random", "time"] | Path | None
    """None means by time if the dates allow it, and otherwise at random."""
    n: int
    most_readers: int


class Evaluation(Frozen):
    split: str
    trained_on: int
    held_out: int
    ranking: RankingResult
    ratings: RatingsResult | None
    """None if too few books have enough experienced raters to judge their scores by."""


def evaluate(database: Database, plan: Plan, progress: Progress) -> Evaluation:
    random = np.random.default_rng(plan.config.seed)
    with tempfile.TemporaryDirectory() as folder, start_trainer() as trainer:
        snapshot = take_snapshot(database)
        catalogue = Catalogue().updated(snapshot.books, snapshot.has_catalogue)
        everything, name = snapshot.library.interactions, _name_of_split(plan, snapshot.library.interactions)
        known, held_out, questions = _split(
            database, everything, snapshot.library.reader_count, catalogue, name, plan, random
        )
        if not questions:
            raise InvalidError("Nothing could be held out. Evaluation needs readers with two or more listed books.")
        library = replace(snapshot.library, interactions=known)
        if name == "time":
            is_early = ~(library.anonymous.times >= held_out.times.min() // DAY * DAY)
            books, times, counts = library.anonymous
            library = replace(library, anonymous=Loans(books[is_early], times[is_early], counts[is_early]))
        trained = trainer.fit(library, plan.config, Path(folder), lambda stage, done: progress(stage, 0.7 * done))
        index = build_index(trained, known)
        model = LiveModel.of("evaluation", trained, index, snapshot.change).with_works(catalogue.work_of)
        view, posted = View(snapshot.change, catalogue, model), -np.inf

        def ours(question: Question, count: int) -> Ints:
            nonlocal posted
            # In a replay, the model has been told of every earlier day, as a server would have been.
            if name == "time" and (day := question.wanted.times[0] // DAY * DAY) > posted:
                readers = np.unique(held_out.readers[(held_out.times >= posted) & (held_out.times < day)])
                theirs = held_out[np.isin(held_out.readers, readers) & (held_out.times < day)]
                model.recommender.trending.recount(readers, theirs, library.book_count)
                posted = day
            return (
                lists.recommend(
                    view, None, Reader(question.reader, question.history), ListOptions(n=count, arrange=False)
                )
                .rank()
                .books
            )

        texts = TfIdf.of(library.contents.words) if name == "time" else None
        ranking = evaluate_ranking(
            ours,
            known,
            questions,
            texts,
            catalogue.listed,
            plan.n,
            lambda stage, done: progress(stage, 0.7 + 0.2 * done),
        )
    ratings = _judge_ratings(
        snapshot.library, plan.config, random, lambda stage, done: progress(stage, 0.9 + 0.1 * done)
    )
    return Evaluation(split=name, trained_on=len(known), held_out=len(held_out), ranking=ranking, ratings=ratings)


def _judge_ratings(
    library: Library, config: TrainingConfig, random: np.random.Generator, progress: Progress
) -> RatingsResult | None:
    rated = library.interactions[~np.isnan(library.interactions.stars)]
    held = choose_judges(rated, random)
    if held is None:
        return None
    with start_trainer() as trainer:
        scores = trainer.score_books(replace(library, interactions=rated[~held]), config, progress)
    return evaluate_ratings(scores, rated[~held], rated[held])


def _name_of_split(plan: Plan, everything: Interactions) -> str:
    if plan.split:
        return plan.split.name if isinstance(plan.split, Path) else plan.split
    held = splits.hold_out_latest(everything.times, _HELD_OUT)
    return "time" if splits.can_replay(everything.readers, everything.times, held) else "random"


def _split(
    database: Database,
    everything: Interactions,
    reader_count: int,
    catalogue: Catalogue,
    name: str,
    plan: Plan,
    random: np.random.Generator,
) -> tuple[Interactions, Interactions, list[Question]]:
    """Returns the training interactions, the held-out ones, and the lists to judge."""
    if isinstance(plan.split, Path):
        held_out = _read_tests(database, catalogue, plan.split, reader_count)
        # A test file may overlap the store, and the model must not see its answers.
        known = everything[~np.isin(everything.pairs(), held_out.pairs())]
    elif name == "time":
        held = splits.hold_out_latest(everything.times, _HELD_OUT)
        if not held.any():
            raise InvalidError("Too few interactions have different dates for a split by time. Use --split random.")
        return (
            everything[~held],
            everything[held],
            _visits(everything, held, catalogue.listed, plan.most_readers, random),
        )
    else:
        held = splits.hold_out_at_random(everything.readers, _HELD_OUT, random)
        known, held_out = everything[~held], everything[held]
    targets = wanted(held_out[catalogue.listed[held_out.books]])
    judged = random.permutation(np.unique(targets.readers))[: plan.most_readers].tolist()
    return known, held_out, [Question(reader, known.of_reader(reader), targets.of_reader(reader)) for reader in judged]


def _visits(
    everything: Interactions, held: Mask, listed: Mask, most: int, random: np.random.Generator
) -> list[Question]:
    """Returns up to `most` held-out visits, oldest first, each with all that its reader had before that day."""
    starts, ends = splits.visits_in(everything.readers, everything.times, held)
    chosen = random.permutation(len(starts))[:most]
    questions = []
    for visit in chosen[np.argsort(everything.times[starts[chosen]], kind="stable")]:
        reader, taken = everything.readers[starts[visit]], everything[starts[visit] : ends[visit]]
        if len(targets := wanted(taken[listed[taken.books]])):
            history = everything[everything.readers.searchsorted(reader) : starts[visit]]
            questions.append(Question(int(reader), history, targets))
    return questions


def _read_tests(database: Database, catalogue: Catalogue, path: Path, reader_count: int) -> Interactions:
    """Reads a file of held-out interactions. Unknown readers are judged as cold starts; unknown books are dropped."""
    options, summary = ImportOptions(), Summary()
    table = Table(path.read_bytes(), INTERACTIONS, options, summary)
    events = read_events(table, options, summary)
    table.settle_refusals()
    rows = one_row_a_pair(events.with_columns(pl.col("user_id", "book_id").cast(pl.String)), "user_id", "book_id")
    user_ids = rows["user_id"].unique().sort().to_list()
    with database.read() as connection:
        keys = {user_id: key for key, user_id in enumerate(user_ids, reader_count)} | readers.keys_of(
            connection, user_ids
        )
    rows = rows.with_columns(
        reader=pl.col("user_id").replace_strict(keys, return_dtype=pl.Int32),
        book=pl.col("book_id").replace_strict(catalogue.rows, default=None, return_dtype=pl.Int32),
    )
    rows = rows.drop_nulls("book").sort("reader")
    columns = [rows[name].to_numpy() for name in ("reader", "book", "rating", "kind")]
    return catalogue.by_work(Interactions(*[*columns, *np.full((2, len(rows)), np.nan)]))
