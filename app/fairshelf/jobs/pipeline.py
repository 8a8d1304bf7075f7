"""The steps of one training job: take a snapshot, train, build the index, publish, and activate if the gate passes.

They run in the job's process (job_main.py or a command). Only the fitting goes to the trainer, via trainer_client.py.
"""

from contextlib import suppress
from datetime import UTC, datetime
from operator import attrgetter

from fairshelf.bundles.repository import Bundles
from fairshelf.common import clock
from fairshelf.common.errors import ConflictError, UnavailableError
from fairshelf.jobs import gate
from fairshelf.jobs.heartbeat import RunningJob
from fairshelf.jobs.snapshot import take_snapshot
from fairshelf.jobs.trainer_client import DivergedError, TrainerClient
from fairshelf.store import jobs, models
from fairshelf.store.database import Database
from fairshelf.store.models import ModelRow
from fairshelf_model.bundle import files as bundle
from fairshelf_model.config import TrainingConfig
from fairshelf_model.index_building import build_index

_KEPT_MODELS = 5
_JOB_DIGITS = 8


def train_and_publish(
    database: Database, bundles: Bundles, trainer: TrainerClient, config: TrainingConfig, job: RunningJob
) -> ModelRow:
    """Trains and records a model, activates it unless it is rejected, and prunes old models."""
    # The version ends in the job's id, so that a bundle left behind by a crashed job can be found and removed.
    version = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{job.job_id[:_JOB_DIGITS]}"
    model, checksum, rejection = None, "", None
    with bundles.draft(version) as draft:
        job.report("Reading the library", 0)
        # Keep no reference to the snapshot's books, because the trainer needs their memory.
        change, library = attrgetter("change", "library")(take_snapshot(database))
        try:
            model = trainer.fit(library, config, draft, lambda stage, done: job.report(stage, 0.05 + 0.9 * done))
        except DivergedError as error:
            rejection = str(error)
        if model:
            job.report("Publishing", 0.95)
            build_index(model, library.interactions).save(draft / bundle.INDEX)
            checksum = bundle.seal(draft)
            bundles.publish(draft, version)

    with database.write() as connection:
        reason = gate.rejection(model) if model else rejection
        metrics = model.report.model_dump() if model else None
        row = ModelRow(version, clock.now(), change, checksum, config.model_dump(), metrics, reason)
        if not jobs.finish(
            connection, job.job_id, "rejected" if reason else "succeeded", model_version=version, error=reason
        ):
            raise ConflictError("The job was stopped before its model could be published.")
        models.add(connection, row)
        if reason is None:
            models.activate(connection, version)
        pruned = models.prune(connection, _KEPT_MODELS)
        failed_suffixes = tuple(f"-{job_id[:_JOB_DIGITS]}" for job_id in jobs.fruitless_ids(connection))
    # The new model is already recorded, so failing to remove old bundles must not fail the job.
    with suppress(UnavailableError):
        bundles.remove(lambda name: name in pruned or name.endswith(failed_suffixes))
    return row
