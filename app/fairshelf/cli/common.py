"""Helpers that the commands share: settings, the training config and the progress bar."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import TypeAdapter, ValidationError
from rich import progress
from rich.console import Console

from fairshelf.common.errors import InvalidError, explain
from fairshelf.common.settings import Settings
from fairshelf_model.config import Preset, TrainingConfig, configure
from fairshelf_model.library import Progress


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        cause = error.errors()[0]
        raise InvalidError(explain({**cause, "loc": [f"FAIRSHELF_{cause['loc'][0]}".upper()]})) from None


def training_config(preset: Preset, seed: int, overrides: str) -> TrainingConfig:
    try:
        return configure(preset, {"seed": seed} | TypeAdapter(dict[str, Any]).validate_json(overrides))
    except ValidationError as error:
        raise InvalidError(f"--config: {explain(error.errors()[0])}") from None


@contextmanager
def progress_bar(first_stage: str) -> Iterator[Progress]:
    """Shows progress as a bar on a terminal, and elsewhere as a line for each new stage."""
    columns = (
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
    )
    on_terminal = sys.stderr.isatty()
    with progress.Progress(*columns, console=Console(stderr=True), transient=True, disable=not on_terminal) as bar:
        task = bar.add_task(first_stage, total=1)

        def show(stage: str, done: float) -> None:
            if not on_terminal and stage != bar.tasks[0].description:
                print(f"{done:4.0%} {stage}", file=sys.stderr)
            bar.update(task, description=stage, completed=done)

        yield show
