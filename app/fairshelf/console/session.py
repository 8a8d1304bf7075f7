"""Who is signed in. A session is a cookie signed with an admin key, so any server can check it."""

import hmac
import secrets
import time

from fairshelf.keys import Access, Keys

COOKIE = "fairshelf_session"
SECONDS = 8 * 3600


def open_session(keys: Keys) -> str:
    claim = f"{int(time.time()) + SECONDS}.{secrets.token_hex(8)}"
    return f"{claim}.{_signature(keys.of(Access.ADMIN)[0], claim)}"


def is_valid(keys: Keys, session: str) -> bool:
    """Withdrawing an admin key ends the sessions that it signed."""
    claim, _, signature = session.rpartition(".")
    signed = any(matches(signature, _signature(key, claim)) for key in keys.of(Access.ADMIN))
    return signed and int(claim.partition(".")[0]) > time.time()


def form_token(session: str) -> str:
    """Another site's page can make a browser send the cookie, but can't read it to work this out."""
    return _signature(session.encode(), "form")


def matches(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())


def _signature(key: bytes, text: str) -> str:
    return hmac.new(key, f"console {text}".encode(), "sha256").hexdigest()
