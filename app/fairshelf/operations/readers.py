"""Reads and changes the data that is held on a reader."""

from collections.abc import Sequence
from typing import Any

from fairshelf.domain.records import Interaction, Profile
from fairshelf.serving.service import Service
from fairshelf.store import anonymous, books, counts, histories, interactions, jobs, readers
from fairshelf.store.histories import Entry as Entry


async def record(service: Service, events: Sequence[Interaction], keep_unknown: bool) -> int:
    """Stores all of the events or none, and returns the number accepted."""
    outcome = await service.record(interactions.Post(events, keep_unknown))
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def history(service: Service, user_id: str, count: int, after: tuple[int, int] | None = None) -> list[Entry]:
    with service.database.read() as connection:
        return histories.entries_of(connection, user_id, count, after)


def history_with_book(service: Service, user_id: str, book_id: str) -> list[Entry]:
    """Returns the reader's interactions with any edition of the book."""
    with service.database.snapshot() as connection:
        editions = {book.key for book in books.editions_of(connection, [books.get(connection, book_id).work])}
        return [entry for entry in histories.entries_of(connection, user_id) if entry.book in editions]


def remove_history(service: Service, user_id: str, book_id: str | None) -> None:
    """Removes the reader's interactions with any edition of the book, or all of them if `book_id` is None."""
    with service.database.write() as connection:
        interactions.remove(connection, user_id, book_id)


async def profile(service: Service, user_id: str) -> Profile:
    return await service.read(readers.get_profile, user_id)


def set_profile(service: Service, user_id: str, fields: dict[str, Any]) -> Profile:
    """Replaces the reader's profile, but keeps the stored birth year unless `fields` includes one.

    Otherwise an app that knows nothing of birth years could lift a child's age limit.
    """
    with service.database.write() as connection:
        readers.enrol(connection, [user_id])
        new = Profile.model_validate({"birth_year": readers.get_profile(connection, user_id).birth_year} | fields)
        readers.set_profile(connection, user_id, new)
    return new


def everything_held(service: Service, user_id: str) -> tuple[Profile, list[Entry]]:
    with service.database.snapshot() as connection:
        return readers.get_profile(connection, user_id), histories.entries_of(connection, user_id)


def look_up(service: Service, user_id: str) -> histories.Reader:
    """Loads a reader, and refreshes the view so that it has all of their books. It blocks, so call it in a thread."""
    with service.database.snapshot() as connection:
        readers.get_profile(connection, user_id)
        (reader,) = histories.of_users(connection, [user_id])
    service.live.follow_data()
    return reader


def recently_active(service: Service, count: int) -> list[str]:
    with service.database.read() as connection:
        return counts.recent_readers(connection, count)


def erase(service: Service, user_id: str) -> None:
    """Deletes everything held on a reader, and records the erasure so that an old file can't bring them back."""
    with service.editing() as connection:
        service.database.erasures.add(connection, user_id, readers.erase(connection, user_id))
        anonymous.remove_patrons(connection, [user_id])
        jobs.redact(connection, lambda names: user_id in names)
    service.log.clear()
