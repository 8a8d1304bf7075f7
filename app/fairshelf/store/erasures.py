"""Records which readers were erased and when, so that importing an old file does not bring them back.

An id is stored only as a keyed hash, since card numbers are few enough to brute-force. The key is in the home folder.
The database holds it only encrypted under the admin key, which is how other machines that share the store get it.
"""

import hmac
import secrets
from collections.abc import Sequence
from hashlib import blake2b
from pathlib import Path

import sqlalchemy as sa

from fairshelf.common import clock
from fairshelf.common.errors import ConflictError
from fairshelf.common.keys import Access, Keys
from fairshelf.common.settings import Settings
from fairshelf.domain.records import ZONELESS_TOLERANCE
from fairshelf.store import sql
from fairshelf.store.schema import erasures, state

KEY_FILE = "erasure.key"
ZONELESS_MARGIN = round(ZONELESS_TOLERANCE.total_seconds()) * clock.SECOND
"""A time with no zone may really be this much earlier, so it must be this far past an erasure to count as later."""

_KEY_BYTES = 32
_COLUMNS = ("digest", "erased_at")
_STORED_KEY = sa.select(state.c.erasure_key)


class Erasures:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._key = settings, b""

    def times(self, connection: sa.Connection, user_ids: Sequence[str]) -> dict[str, int]:
        """Maps each erased id to the time of its erasure. No event from before that time may be stored again."""
        if not user_ids or (key := self.key(connection)) is None:
            return {}
        by_digest = {_keyed(key, _digest(user_id)): user_id for user_id in user_ids}
        found = sql.where_in(connection, sa.select(*erasures.c[_COLUMNS]), erasures.c.digest, list(by_digest))
        return {by_digest[digest]: erased_at for digest, erased_at in found}

    def add(self, connection: sa.Connection, user_id: str, erased_at: int) -> None:
        key = self.key(connection) or self._new_key(connection)
        sql.upsert(connection, erasures, _COLUMNS, sql.replacing, [(_keyed(key, _digest(user_id)), erased_at)])

    def key(self, connection: sa.Connection) -> bytes | None:
        """Returns the key for hashing ids, or None if no reader has been erased yet."""
        if (stored := connection.scalar(_STORED_KEY)) is None:
            return None
        check, _, encrypted = stored.partition(":")
        if _check(self._key) != check:
            self._key = self._find(check, bytes.fromhex(encrypted))
        return self._key

    def key_old_hashes(self, connection: sa.Connection) -> None:
        """Converts unkeyed hashes from an older store. The key is applied to the hash itself, so no id is needed."""
        if connection.scalar(_STORED_KEY) is None and connection.scalar(sa.select(erasures.c.digest).limit(1)):
            key, rows = (
                self._new_key(connection),
                connection.execute(sa.delete(erasures).returning(*erasures.c[_COLUMNS])),
            )
            sql.load(connection, erasures, _COLUMNS, [(_keyed(key, digest), time) for digest, time in rows.all()])

    def is_shared(self, connection: sa.Connection) -> bool:
        """Returns whether the key, if there is one, is stored encrypted under the current admin key."""
        return (key := self.key(connection)) is None or connection.scalar(_STORED_KEY) == self._encrypted(key)

    def share(self, connection: sa.Connection) -> None:
        """Stores the key encrypted under the current admin key, so that other machines can get it."""
        if key := self.key(connection):
            connection.execute(sa.update(state).values(erasure_key=self._encrypted(key)))

    def forget(self, connection: sa.Connection) -> int:
        """Deletes the stored key and every record of an erasure, and returns how many records there were."""
        connection.execute(sa.update(state).values(erasure_key=None))
        return connection.execute(sa.delete(erasures)).rowcount

    def adopt(self, key: bytes) -> None:
        """Saves the key in this machine's home folder."""
        save_key(key, self._settings.private_home())

    def _new_key(self, connection: sa.Connection) -> bytes:
        self._key = secrets.token_bytes(_KEY_BYTES)
        self.adopt(self._key)
        connection.execute(sa.update(state).values(erasure_key=self._encrypted(self._key)))
        return self._key

    def _find(self, check: str, encrypted: bytes) -> bytes:
        if (kept := load_key(self._settings.home)) and _check(kept) == check:
            return kept
        for admin_key in Keys(self._settings).of(Access.ADMIN):
            if _check(key := _crypt(encrypted, admin_key, check)) == check:
                self.adopt(key)
                return key
        raise ConflictError(
            "Readers have been erased from this store, and this machine lacks the key that recognises them. Give it "
            f"the servers' FAIRSHELF_ADMIN_KEY, or copy {KEY_FILE} into its home folder from a server's or a backup. "
            "If both are lost, run `fairshelf migrate --forget-erasures`."
        )

    def _encrypted(self, key: bytes) -> str:
        return f"{_check(key)}:{_crypt(key, Keys(self._settings).of(Access.ADMIN)[0], _check(key)).hex()}"


def save_key(key: bytes, folder: Path) -> None:
    (folder / KEY_FILE).touch(mode=0o600)
    (folder / KEY_FILE).write_bytes(key)


def load_key(folder: Path) -> bytes | None:
    return (folder / KEY_FILE).read_bytes() if (folder / KEY_FILE).exists() else None


def _check(key: bytes) -> str:
    return blake2b(key, digest_size=16, person=b"erasure key").hexdigest()


def _crypt(text: bytes, admin_key: bytes, check: str) -> bytes:
    """Encrypts or decrypts a key by XOR with a pad. `check` differs for each key, so no pad is reused."""
    pad = hmac.digest(admin_key, f"erasure key {check}".encode(), "sha256")
    return bytes(one ^ other for one, other in zip(text, pad, strict=True))


def _digest(user_id: str) -> str:
    return blake2b(user_id.encode(), digest_size=16, person=b"fairshelf").hexdigest()


def _keyed(key: bytes, digest: str) -> str:
    return blake2b(digest.encode(), digest_size=16, key=key).hexdigest()
