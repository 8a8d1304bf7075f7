"""Where model bundles are kept."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fairshelf.errors import ConflictError
from fairshelf.settings import Settings
from fairshelf.store import models
from fairshelf.store.database import Database
from fairshelf.store.models import ModelRow
from fairshelf_model import bundle


class Bundles:
    def __init__(self, settings: Settings) -> None:
        self._root = (
            Path(settings.model_store).expanduser() if settings.model_store else settings.private_home() / "models"
        )

    @contextmanager
    def draft(self, version: str) -> Iterator[Path]:
        """An empty folder to write a bundle in, gone afterwards unless it was published."""
        folder = self._root / f"{version}.draft"
        folder.mkdir(mode=0o700, parents=True)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def publish(self, draft: Path, version: str) -> str:
        """Makes the bundle durable under its version, and returns its checksum."""
        checksum = bundle.seal(draft)
        shutil.rmtree(self._root / version, ignore_errors=True)
        draft.rename(self._root / version)
        for folder in (self._root / version, self._root):
            descriptor = os.open(folder, os.O_RDONLY)
            os.fsync(descriptor)
            os.close(descriptor)
        return checksum

    def fetch(self, model: ModelRow) -> Path:
        """A folder that holds the bundle, checked against its checksums."""
        return self.check(self._root / model.version, model)

    def check(self, folder: Path, model: ModelRow) -> Path:
        try:
            bundle.verify(folder, model.checksum)
        except bundle.BundleError as error:
            raise ConflictError(
                f"Model {model.version} can't be used: {error}. Activate another, or train again."
            ) from None
        return folder

    def activate(self, database: Database, version: str) -> ModelRow:
        """Refuses a damaged bundle."""
        with database.read() as connection:
            row = models.get(connection, version)
        self.fetch(row)
        with database.write() as connection:
            models.activate(connection, version)
        return row
