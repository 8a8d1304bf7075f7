"""Stores model bundles in a folder, or in an S3 bucket with a cached copy in the home folder."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fairshelf.bundles.s3 import Bucket
from fairshelf.common.errors import ConflictError, UnavailableError
from fairshelf.common.locks import lock_file
from fairshelf.common.settings import Settings
from fairshelf.store.models import ModelRow
from fairshelf_model.bundle import files as bundle
from fairshelf_model.model import Model

_DRAFT = ".draft"
_SECONDS_FOR_DOWNLOAD = 600


class Bundles:
    def __init__(self, settings: Settings) -> None:
        place = settings.model_store
        self._bucket = Bucket(place) if place and place.startswith("s3://") else None
        own_folder = "model-cache" if self._bucket else "models"
        self._root = Path(place).expanduser() if place and not self._bucket else settings.private_home() / own_folder

    @contextmanager
    def draft(self, version: str) -> Iterator[Path]:
        """Yields an empty folder to write a bundle in. It is deleted afterwards unless it was published."""
        folder = self._root / (version + _DRAFT)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(mode=0o700, parents=True)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def publish(self, draft: Path, version: str) -> None:
        """Stores a finished draft durably under its version."""
        if self._bucket:
            self._bucket.upload(draft, version)
        self._install(draft, version)

    def fetch(self, model: ModelRow) -> Path:
        """Returns a local folder that holds the model's bundle, verified against its checksums."""
        folder = self._root / model.version
        if self._bucket is None:
            return self.check(folder, model)
        self._root.mkdir(exist_ok=True)
        # A machine's processes share one copy, so one downloads while the others wait.
        with (self._root / "lock").open("a") as lock:
            if not lock_file(lock, time.monotonic() + _SECONDS_FOR_DOWNLOAD):
                raise UnavailableError("Another process here has been downloading a model for too long. End it.")
            with suppress(ConflictError):
                return self.check(folder, model)
            with self.draft(model.version) as draft:
                self._bucket.download(model.version, draft)
                self._install(self.check(draft, model), model.version)
            for old in sorted(self._root.glob("*-*[0-9a-f]"), key=os.path.getmtime)[:-3]:
                shutil.rmtree(old, ignore_errors=True)
        return folder

    def check(self, folder: Path, model: ModelRow) -> Path:
        with _refusing(model):
            bundle.verify(folder, model.checksum)
        return folder

    def open(self, model: ModelRow) -> tuple[Model, Path]:
        """Loads the model, and returns it with the path of its index file."""
        folder = self.fetch(model)
        with _refusing(model):
            return bundle.read_model(folder), folder / bundle.INDEX

    def remove(self, unwanted: Callable[[str], bool]) -> None:
        """Deletes the bundles and drafts whose version `unwanted` selects.

        Nothing else is deleted, since another store may share this folder or bucket.
        """
        for folder in self._root.iterdir():
            if unwanted(folder.name.removesuffix(_DRAFT)):
                shutil.rmtree(folder, ignore_errors=True)
        if self._bucket:
            for version in filter(unwanted, self._bucket.versions()):
                self._bucket.remove(version)

    def _install(self, draft: Path, version: str) -> None:
        _flush(*draft.iterdir(), draft)
        shutil.rmtree(self._root / version, ignore_errors=True)
        draft.rename(self._root / version)
        _flush(self._root)


def _flush(*paths: Path) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)


@contextmanager
def _refusing(model: ModelRow) -> Iterator[None]:
    try:
        yield
    except bundle.BundleError as error:
        raise ConflictError(
            f"Model {model.version} can't be used: {error}. Activate another, or train again."
        ) from None
