"""From the store to an active model: snapshot, trainer, index, publication."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from fairshelf import clock
from fairshelf.bundles import Bundles
from fairshelf.errors import ConflictError, FairshelfError
from fairshelf.jobs.processes import Child, spawn
from fairshelf.jobs.running import RunningJob
from fairshelf.jobs.snapshot import take_snapshot
from fairshelf.store import jobs, models
from fairshelf.store.database import Database
from fairshelf.store.models import ModelRow
from fairshelf_model import bundle
from fairshelf_model.config import TrainingConfig
from fairshelf_model.library import Library, Progress
from fairshelf_model.model import Model
from fairshelf_model.recommender.faiss_index import FaissRetriever

_TRAINER_VARIABLES = {
    # glibc would hand each large tensor back to the kernel, and faulting it in again costs more than the arithmetic.
    "MALLOC_MMAP_THRESHOLD_": str(2**30),
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
    # Threads that spin while they wait make training many times slower beside any other busy process.
    "OMP_WAIT_POLICY": "PASSIVE",
}


class Trainer:
    """Started before the data is read, so that torch loads meanwhile."""

    def __init__(self, child: Child) -> None:
        self._child = child

    def fit(self, library: Library, config: TrainingConfig, folder: Path, progress: Progress) -> Model:
        self._child.send((library, config, folder))
        for message in self._child.messages():
            if isinstance(message, Exception):
                raise FairshelfError(f"Training ran out of room ({message!r}). Free some and try again.")
            progress(*message)
        if self._child.process.wait():
            raise FairshelfError(f"The trainer {self._child.ending()}.")
        try:
            return bundle.read_model(folder)
        except bundle.BundleError as error:
            raise ConflictError(f"Training diverged: {error}. Try a lower learning rate.") from None


@contextmanager
def start_trainer() -> Iterator[Trainer]:
    with spawn("fairshelf.jobs.trainer", _TRAINER_VARIABLES) as child:
        yield Trainer(child)


def train_and_publish(database: Database, bundles: Bundles, config: TrainingConfig, job: RunningJob) -> ModelRow:
    version = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
    with bundles.draft(version) as draft:
        with start_trainer() as trainer:
            job.report("Reading the library", 0)
            snapshot = take_snapshot(database)
            model = trainer.fit(
                snapshot.library, config, draft, lambda stage, done: job.report(stage, 0.05 + 0.9 * done)
            )
        job.report("Publishing", 0.95)
        FaissRetriever.build(model.recommender.embeddings.vectors).save(draft / bundle.INDEX)
        checksum = bundles.publish(draft, version)
    row = ModelRow(version, clock.now(), snapshot.change, checksum, config.model_dump(), model.report.model_dump())
    with database.write() as connection:
        if not jobs.finish(connection, job.job_id, "succeeded", model_version=version):
            raise ConflictError("The job was stopped before its model could be published.")
        models.add(connection, row)
        models.activate(connection, version)
    return row
