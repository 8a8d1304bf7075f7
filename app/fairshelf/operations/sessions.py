"""Creates, checks and ends the console's sessions in the store."""

import secrets

from fairshelf.serving.service import Service
from fairshelf.store import sessions


def begin(service: Service, seconds: int) -> str:
    session_id = secrets.token_hex(16)
    with service.database.write() as connection:
        sessions.add(connection, session_id, seconds)
    return session_id


async def is_open(service: Service, session_id: str) -> bool:
    return await service.read(sessions.is_open, session_id)


def end(service: Service, session_id: str) -> None:
    with service.database.write() as connection:
        sessions.remove(connection, session_id)
