"""The parent's side of the trainer process: spawns trainer_main.py, sends it work, and reads its progress and result.

This module is light to import, so that the child can start loading torch at once.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairshelf.common.errors import ConflictError, FairshelfError
from fairshelf.common.subprocesses import Child, spawn

if TYPE_CHECKING:
    from fairshelf_model.arrays import Floats
    from fairshelf_model.config import TrainingConfig
    from fairshelf_model.library import Library, Progress
    from fairshelf_model.model import Model

_VARIABLES = {
    # glibc would hand even small tensors back to the kernel, and faulting them in again outweighs the arithmetic.
    "MALLOC_MMAP_THRESHOLD_": str(2**26),
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
    "MALLOC_ARENA_MAX": "1",
    # Huge pages help, because a large library's arrays are read at random.
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
    # Threads that spin while they wait make training many times slower beside any other busy process.
    "OMP_WAIT_POLICY": "PASSIVE",
    "OPENBLAS_NUM_THREADS": "1",
}


class DivergedError(ConflictError):
    """Training produced values that are not finite."""


class TrainerClient:
    """A handle on one trainer process, which serves a single call of `fit` or `score_books`."""

    def __init__(self, child: Child) -> None:
        self._child = child

    def fit(self, library: "Library", config: "TrainingConfig", folder: Path, progress: "Progress") -> "Model":
        """Trains a model, which the trainer writes into `folder`, and loads it from there."""
        from fairshelf_model.bundle import files as bundle

        self._child.send((library, config, folder))
        self._result(progress)
        try:
            return bundle.read_model(folder)
        except bundle.BundleError as error:
            raise DivergedError(f"Training diverged: {error}. Try a lower learning rate.") from None

    def score_books(self, library: "Library", config: "TrainingConfig", progress: "Progress") -> "Floats":
        """Trains only the rating model, and returns its score for each book."""
        self._child.send((library, config, None))
        scores: Floats = self._result(progress)
        return scores

    def _result(self, progress: "Progress") -> Any:
        for message in self._child.messages():
            if isinstance(message, ArithmeticError):
                raise DivergedError(f"Training diverged: {message}. Try a lower learning rate.")
            if isinstance(message, Exception):
                raise FairshelfError(f"Training ran out of room ({message!r}). Free some and try again.")
            if not isinstance(message, tuple):
                return message
            progress(*message)
        raise FairshelfError(f"The trainer {self._child.ending()}.")


@contextmanager
def start_trainer() -> Iterator[TrainerClient]:
    with spawn("fairshelf.jobs.trainer_main", _VARIABLES) as child:
        yield TrainerClient(child)
