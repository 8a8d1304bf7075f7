"""From the store to an active model: snapshot, trainer, index, publication."""

import secrets
from datetime import UTC, datetime

from fairshelf import clock
from fairshelf.bundles import Bundles
from fairshelf.errors import ConflictError
from fairshelf.jobs.running import RunningJob
from fairshelf.jobs.snapshot import take_snapshot
from fairshelf.jobs.trainer_link import Trainer
from fairshelf.store import jobs, models
from fairshelf.store.database import Database
from fairshelf.store.models import ModelRow
from fairshelf_model import bundle
from fairshelf_model.config import TrainingConfig
from fairshelf_model.recommender.faiss_index import FaissRetriever


def train_and_publish(
    database: Database, bundles: Bundles, trainer: Trainer, config: TrainingConfig, job: RunningJob
) -> ModelRow:
    version = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
    with bundles.draft(version) as draft:
        job.report("Reading the library", 0)
        snapshot = take_snapshot(database)
        model = trainer.fit(snapshot.library, config, draft, lambda stage, done: job.report(stage, 0.05 + 0.9 * done))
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
