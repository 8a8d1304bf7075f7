"""The `fairshelf evaluate` command, and the tables that it prints."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from fairshelf.cli.train import Config, Preset, Seed

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from fairshelf.operations.evaluation import Evaluation
    from fairshelf_model.evaluation.metrics import Estimate


def evaluate(
    split: Annotated[
        Literal["random", "time"] | None,
        typer.Option(help="Hold out a fifth at random, or replay the latest fifth: the default with dates."),
    ] = None,
    test: Annotated[Path | None, typer.Option(help="Hold out this interactions file instead.")] = None,
    n: Annotated[int, typer.Option(min=1, max=100, help="The length of a list.")] = 20,
    readers: Annotated[int, typer.Option(min=1, help="The most readers, or visits, to judge.")] = 10_000,
    preset: Preset = "default",
    seed: Seed = 0,
    config: Config = "{}",
    json: Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")] = False,
) -> None:
    """Measure a model on held-out data, beside baselines. The active model is left alone."""
    from fairshelf.cli.common import load_settings, progress_bar, training_config
    from fairshelf.operations import evaluation
    from fairshelf.store.migrations import open_database

    plan = evaluation.Plan(training_config(preset, seed, config), test or split, n, readers)
    with progress_bar("Reading the library") as progress:
        result = evaluation.evaluate(open_database(load_settings()), plan, progress)
    if json:
        print(result.model_dump_json(indent=1))
    else:
        _print_tables(result)


def _print_tables(result: "Evaluation") -> None:
    ranking, methods = result.ranking, result.ranking.methods
    print(f"Trained on {result.trained_on:,} interactions, with {result.held_out:,} held out ({result.split}).")
    judged = "visits" if result.split == "time" else "readers"
    print(f"Lists of {ranking.n} for {ranking.readers:,} {judged}. Each ± is a 95% confidence interval.")
    _table(
        ["", "Recall", "NDCG", "Coverage", "From the top tenth"],
        ([name, *map(_figure, (of.recall, of.ndcg, of.coverage, of.popularity_skew))] for name, of in methods.items()),
    )
    _table(
        ["Recall by history", judged.title(), *methods],
        (
            [bands[0].history, f"{bands[0].readers:,}", *(_figure(band.recall) for band in bands)]
            for bands in zip(*(of.by_history for of in methods.values()), strict=True)
        ),
    )
    if (ratings := result.ratings) is None:
        print("Book scores were not judged: too few books have five seasoned raters.")
        return
    print(f"Scores of {ratings.books:,} books, against the verdict of {ratings.judges:,} held-out seasoned raters.")
    _table(
        ["", "Centred MSE", "Spearman", "Rank error", "NDCG"],
        (
            [name, *(f"{value:.3f}" for value in quality.model_dump().values())]
            for name, quality in ratings.methods.items()
        ),
    )
    _table(
        ["MSE by ratings", "Books", *ratings.methods],
        (
            [band.ratings, f"{band.books:,}", *(f"{of.mse:.3f}" for of in band.methods.values())]
            for band in ratings.by_count
        ),
    )


def _figure(estimate: "Estimate") -> str:
    return f"{estimate.value:.3f} ± {estimate.high - estimate.value:.3f}"


def _table(header: "Sequence[str]", rows: "Iterable[Sequence[str]]") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(*header, box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    Console(width=120).print(table)
