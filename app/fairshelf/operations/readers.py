"""Changing what is held on a reader."""

from fairshelf.serving.service import Service
from fairshelf.store import anonymous, jobs, readers


def erase(service: Service, user_id: str) -> None:
    with service.editing() as connection:
        service.database.erasures.add(connection, user_id, readers.erase(connection, user_id))
        anonymous.remove_patrons(connection, [user_id])
        jobs.redact(connection, lambda names: user_id in names)
    service.log.clear()
