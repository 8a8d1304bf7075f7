"""The entry point of the child process that worker.py spawns for each queued job, an import or a training run.

A separate process means that no job can slow or crash a server. A training job spawns one more, trainer_main.py.
"""

import os
from contextlib import suppress

from fairshelf.bundles.repository import Bundles
from fairshelf.common.errors import FairshelfError
from fairshelf.common.subprocesses import exit_on_sigterm, receive_work
from fairshelf.imports.importers import IMPORTERS
from fairshelf.imports.options import ImportOptions
from fairshelf.jobs.heartbeat import running
from fairshelf.jobs.pipeline import train_and_publish
from fairshelf.jobs.trainer_client import start_trainer
from fairshelf.store import jobs
from fairshelf.store.database import Database
from fairshelf_model.config import TrainingConfig

if __name__ == "__main__":
    exit_on_sigterm()
    os.nice(5)
    settings, claimed = receive_work()
    database = Database(settings)
    # `running` has already saved the error's message in the job's row.
    with suppress(FairshelfError), running(database, claimed.job_id) as job:
        if claimed.kind == "train":
            with start_trainer() as trainer:
                train_and_publish(
                    database, Bundles(settings), trainer, TrainingConfig.model_validate(claimed.options), job
                )
        else:
            with database.read() as connection:
                content = jobs.upload_of(connection, job.job_id)
            options = ImportOptions.model_validate(claimed.options["options"])
            job.result = IMPORTERS[claimed.options["what"]](database, content, options, job).as_json()
