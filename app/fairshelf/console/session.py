"""Who is signed in. A session is a row in the store, named by a cookie that is signed with an admin key."""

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
    """Withdrawing an admin key ends the sessions that it signed."""
    session_id, _, signature = session.rpartition(".")
    signed = any(matches(signature, _signature(key, session_id)) for key in service.keys.of(Access.ADMIN))
    return signed and await sessions.is_open(service, session_id)


def end_session(service: Service, session: str) -> None:
    sessions.end(service, session.rpartition(".")[0])


def form_token(session: str) -> str:
    """Another site's page can make a browser send the cookie, but can't read it to work this out."""
    return _signature(session.encode(), "form")


def matches(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())


def _signature(key: bytes, text: str) -> str:
    return hmac.new(key, f"console {text}".encode(), "sha256").hexdigest()
