"""API keys, and the level of access that each one grants."""

import hmac
import json
import os
import secrets
import tempfile
from contextlib import suppress
from enum import IntEnum
from pathlib import Path

from fairshelf.common.errors import InvalidError
from fairshelf.common.settings import Settings

_FILE = "keys.json"


class Access(IntEnum):
    """A level of access. Each level includes all those below it."""

    OPEN = 0
    PUBLIC = 1
    APP = 2
    ADMIN = 3


VARIABLES = {
    Access.ADMIN: "FAIRSHELF_ADMIN_KEY",
    Access.APP: "FAIRSHELF_API_KEY",
    Access.PUBLIC: "FAIRSHELF_PUBLIC_KEY",
}


class Keys:
    """The service's API keys. A variable may hold several, separated by commas, for rotation with no downtime."""

    def __init__(self, settings: Settings) -> None:
        given = {Access.ADMIN: settings.admin_key, Access.APP: settings.api_key, Access.PUBLIC: settings.public_key}
        self.file = None if settings.admin_key and settings.api_key else settings.private_home() / _FILE
        generated = _generated_keys(self.file) if self.file else {}
        self.values = {access: value or generated.get(VARIABLES[access], "") for access, value in given.items()}
        self._keys = [
            (key.strip().encode(), access)
            for access, value in self.values.items()
            for key in value.split(",")
            if key.strip()
        ]
        if len({key for key, _ in self._keys}) < len(set(self._keys)):
            raise InvalidError("Two FAIRSHELF_*_KEY variables hold the same key. Give each its own.")

    def of(self, level: Access) -> list[bytes]:
        return [key for key, access in self._keys if access == level]

    def access_of(self, presented: bytes) -> Access:
        """Returns the level of access that a key grants, comparing keys in constant time."""
        granted = Access.OPEN
        for key, access in self._keys:
            if hmac.compare_digest(key, presented):
                granted = access
        return granted


def _generated_keys(path: Path) -> dict[str, str]:
    if not path.exists():
        # Linking a finished, owner-only file is atomic, so servers that start together agree.
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
            fresh = {
                VARIABLES[level]: f"{level.name.lower()}-{secrets.token_urlsafe(24)}"
                for level in (Access.ADMIN, Access.APP)
            }
            json.dump(fresh, draft, indent=1)
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    try:
        keys: dict[str, str] = json.loads(path.read_bytes())
    except ValueError:
        raise InvalidError(f"{path} is damaged. Delete it to have new keys generated.") from None
    return keys
