"""Bundles in an S3 bucket. Credentials, region and endpoint come from the usual AWS_* variables."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

from fairshelf.common.errors import InvalidError, UnavailableError


class Bucket:
    def __init__(self, url: str) -> None:
        try:
            from obstore.store import S3Store
        except ImportError:
            raise InvalidError("S3 needs its driver. Install Fairshelf with the s3 extra.") from None
        endpoint = os.environ.get("AWS_ENDPOINT_URL") or os.environ.get("AWS_ENDPOINT", "")
        defaults = {"allow_http": str(endpoint.startswith("http:")).lower(), "timeout": "10m"}
        options: Any = {name: os.environ.get(f"AWS_{name.upper()}") or value for name, value in defaults.items()}
        with _reaching():
            self._store = S3Store.from_url(
                url,
                client_options=options,
                retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=20)},
            )

    def upload(self, folder: Path, version: str) -> None:
        with _reaching():
            for path in folder.iterdir():
                self._store.put(f"{version}/{path.name}", path)

    def download(self, version: str, folder: Path) -> None:
        with _reaching():
            for name in self._names(version):
                with (folder / Path(name).name).open("wb") as file:
                    file.writelines(self._store.get(name).stream())

    def versions(self) -> list[str]:
        with _reaching():
            return list(self._store.list_with_delimiter()["common_prefixes"])

    def remove(self, version: str) -> None:
        with _reaching():
            self._store.delete(self._names(version))

    def _names(self, version: str) -> list[str]:
        return [entry["path"] for entry in self._store.list(version).collect()]


@contextmanager
def _reaching() -> Iterator[None]:
    from obstore.exceptions import BaseError

    try:
        yield
    except (BaseError, FileNotFoundError) as error:
        cause = str(error).splitlines()[0]
        raise UnavailableError(
            f"FAIRSHELF_MODEL_STORE can't be used ({cause}). Check it and the AWS_* variables."
        ) from None
