"""The console's open sessions."""

import sqlalchemy as sa

from fairshelf.common import clock
from fairshelf.store import sql
from fairshelf.store.schema import sessions


def add(connection: sa.Connection, session_id: str, seconds: int) -> None:
    now = sql.now(connection)
    connection.execute(sa.delete(sessions).where(sessions.c.expires_at < now))
    connection.execute(sa.insert(sessions).values(session_id=session_id, expires_at=now + seconds * clock.SECOND))


def is_open(connection: sa.Connection, session_id: str) -> bool:
    expires_at = connection.scalar(sa.select(sessions.c.expires_at).where(sessions.c.session_id == session_id))
    return expires_at is not None and expires_at > sql.now(connection)


def remove(connection: sa.Connection, session_id: str) -> None:
    connection.execute(sa.delete(sessions).where(sessions.c.session_id == session_id))
