"""Who is signed in. A session is a row in the store, named by a cookie that is signed with an admin key."""

import hmac
import secrets

from fairshelf.keys import Access
from fairshelf.serving.service import Service
from fairshelf.store import sessions

COOKIE = "fairshelf_session"
SECONDS = 8 * 3600


def open_session(service: Service) -> str:
    session_id = secrets.token_hex(16)
    with service.database.write() as connection:
        sessions.add(connection, session_id, SECONDS)
    return f"{session_id}.{_signature(service.keys.of(Access.ADMIN)[0], session_id)}"


async def is_valid(service: Service, session: str) -> bool:
    """Withdrawing an admin key ends the sessions that it signed."""
    session_id, _, signature = session.rpartition(".")
    signed = any(matches(signature, _signature(key, session_id)) for key in service.keys.of(Access.ADMIN))
    return signed and await service.read(sessions.is_open, session_id)


def end_session(service: Service, session: str) -> None:
    with service.database.write() as connection:
        sessions.remove(connection, session.rpartition(".")[0])


def form_token(session: str) -> str:
    """Another site's page can make a browser send the cookie, but can't read it to work this out."""
    return _signature(session.encode(), "form")


def matches(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())


def _signature(key: bytes, text: str) -> str:
    return hmac.new(key, f"console {text}".encode(), "sha256").hexdigest()
