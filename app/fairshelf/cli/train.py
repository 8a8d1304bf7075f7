"""The `fairshelf train` command."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from fairshelf.common.errors import ConflictError
from fairshelf.jobs.trainer_client import TrainerClient, start_trainer

if TYPE_CHECKING:
    from fairshelf.common.settings import Settings
    from fairshelf_model.config import TrainingConfig

Preset = Annotated[
    Literal["default", "paper"], typer.Option(help="paper is BIKAGCN as published; default is more accurate.")
]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The same data and seed give the same model.")]


Config = Annotated[str, typer.Option(metavar="JSON", help="Hyperparameters to change in the preset.")]


def train(preset: Preset = "default", seed: Seed = 0, config: Config = "{}") -> None:
    """Train, publish and activate a recommender and a rating model."""
    with start_trainer() as trainer:
        from fairshelf.cli.common import load_settings, training_config

        run_training(load_settings(), trainer, training_config(preset, seed, config))


def run_training(settings: "Settings", trainer: TrainerClient, config: "TrainingConfig") -> None:
    """Runs a training job from this process and prints its report. Raises if the model is rejected."""
    from fairshelf.bundles.repository import Bundles
    from fairshelf.cli.common import progress_bar
    from fairshelf.jobs.heartbeat import run_here
    from fairshelf.jobs.pipeline import train_and_publish
    from fairshelf.store.migrations import open_database
    from fairshelf_model.report import Report

    database = open_database(settings)
    with progress_bar("Starting") as progress, run_here(database, "train", config.model_dump(), progress) as job:
        model = train_and_publish(database, Bundles(settings), trainer, config, job)
    if model.rejection:
        override = f" To serve it all the same, run `fairshelf models activate {model.version}`." * bool(model.metrics)
        raise ConflictError(f"Model {model.version} was rejected. {model.rejection}{override}")
    report = Report.model_validate(model.metrics)
    ranking, ratings = report.ranking, report.ratings
    print(f"Model {model.version} is active.")
    print(
        f"It learned from {report.books:,} books, {report.readers:,} readers and {report.interactions:,} interactions."
    )
    if ranking.readers:
        print(f"Validation recall@20: {ranking.recall:.3f}, against {ranking.popular_recall:.3f} for popularity.")
        how = "The latest visits were replayed in order" if ranking.split == "time" else "Reads were held out at random"
        print(f"{how}. A dated book counts half after {ranking.fade_days:g} days.")
    if ratings.ratings:
        print(f"Ratings average {ratings.mean:.2f}; readers' biases spread by {ratings.bias_spread:.2f} stars.")
