"""The console's session cookies. A session is a row in the store, named by a cookie signed with an admin key."""

import hmac

from fairshelf.common.keys import Access
from fairshelf.operations import sessions
from fairshelf.serving.service import Service

COOKIE = "fairshelf_session"
SECONDS = 8 * 3600


def open_session(service: Service) -> str:
    session_id = sessions.begin(service, SECONDS)
    return f"{session_id}.{_signature(service.keys.of(Access.ADMIN)[0], session_id)}"


async def is_valid(service: Service, session: str) -> bool:
    """Checks that the session is open and signed by a current admin key, so withdrawing a key ends its sessions."""
    session_id, _, signature = session.rpartition(".")
    signed = any(matches(signature, _signature(key, session_id)) for key in service.keys.of(Access.ADMIN))
    return signed and await sessions.is_open(service, session_id)


def end_session(service: Service, session: str) -> None:
    sessions.end(service, session.rpartition(".")[0])


def form_token(session: str) -> str:
    """Returns the session's CSRF token. Another site can make a browser send the cookie, but can't read it."""
    return _signature(session.encode(), "form")


def matches(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())


def _signature(key: bytes, text: str) -> str:
    return hmac.new(key, f"console {text}".encode(), "sha256").hexdigest()
