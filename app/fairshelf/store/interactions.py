"""Writes interactions. Each reader and book have one row, whatever order their events arrive in."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from fairshelf.common import clock
from fairshelf.common.clock import UNDATED
from fairshelf.common.errors import InvalidError, quoted
from fairshelf.domain.records import KINDS, Interaction
from fairshelf.store import anonymous, books, readers, schema, sql
from fairshelf.store.books import Outcome
from fairshelf.store.erasures import ZONELESS_MARGIN, Erasures
from fairshelf.store.schema import interactions
from fairshelf_model.library import Kind


class Row(NamedTuple):
    reader: int
    book: int
    kind: int
    happened_at: int | None
    rating: float | None
    rated_at: int | None
    arrived_at: int
    from_file: bool
    """True if only file imports have written this row, in which case a sync may remove it."""


class Post(NamedTuple):
    """One request's events, which are stored whole or not at all."""

    events: Sequence[Interaction]
    keep_unknown: bool = False


def record(connection: sa.Connection, erasures: Erasures, posts: Sequence[Post]) -> list[int | InvalidError]:
    """Stores the posts, and returns for each one its error or the number of events accepted.

    Events dated before their reader was erased are dropped.
    """
    erased = erasures.times(
        connection, list({event.user_id for post in posts for event in post.events if event.timestamp})
    )
    book_keys = books.keys_of(connection, list({event.book_id for post in posts for event in post.events}))
    outcomes: list[int | InvalidError] = []
    arrivals: list[tuple[int, Interaction]] = []
    for post in posts:
        events = [event for event in post.events if _follows(event, erased.get(event.user_id))]
        unknown = list(dict.fromkeys(event.book_id for event in events if event.book_id not in book_keys))
        if unknown and not post.keep_unknown and books.has_catalogue(connection):
            outcomes.append(
                InvalidError(f"Not in the catalogue: {quoted(unknown)}. Add it first, or send keep_unknown=true.")
            )
        else:
            outcomes.append(len(events))
            # A microsecond apart, so that the later of two undated events in one request wins.
            arrivals += enumerate(events, clock.now() - len(events) + 1)
    if unknown := list(dict.fromkeys(event.book_id for _, event in arrivals if event.book_id not in book_keys)):
        book_keys |= books.mention(connection, unknown)
    nobodies = anonymous.patrons(connection)
    loans = [(arrival, event) for arrival, event in arrivals if event.user_id in nobodies and event.kind == "read"]
    anonymous.add(connection, [(book_keys[event.book_id], _time(event, arrival), 1) for arrival, event in loans])
    _record(connection, [(arrival, event) for arrival, event in arrivals if event.user_id not in nobodies], book_keys)
    return outcomes


def _record(
    connection: sa.Connection, arrivals: Sequence[tuple[int, Interaction]], book_keys: Mapping[str, int]
) -> None:
    reader_keys = readers.enrol(connection, list(dict.fromkeys(event.user_id for _, event in arrivals)))
    timeless = list({reader_keys[event.user_id] for _, event in arrivals if event.timestamp is None})
    latest, rows = _times_ahead(connection, timeless), []
    for arrival, event in arrivals:
        pair = reader_keys[event.user_id], book_keys[event.book_id]
        # An event with no time is happening now, so it must follow every known event, even one dated by a fast clock.
        moment = _time(event, max(arrival, latest.get(pair, UNDATED) + 1))
        latest[pair] = max(moment, latest.get(pair, UNDATED))
        rows.append(
            Row(*pair, KINDS[event.kind], moment, event.rating, moment if event.rating else None, arrival, False)
        )
    if sql.upsert(connection, interactions, Row._fields, _merging, rows):
        readers.mark_changed(connection, list(reader_keys.values()), by_interaction=True)


def _follows(event: Interaction, erased_at: int | None) -> bool:
    if erased_at is None or event.timestamp is None:
        return True
    return clock.from_datetime(event.timestamp) > erased_at + (0 if event.timestamp.tzinfo else ZONELESS_MARGIN)


def _time(event: Interaction, otherwise: int) -> int:
    return clock.from_datetime(event.timestamp) if event.timestamp else otherwise


def _times_ahead(connection: sa.Connection, reader_keys: Sequence[int]) -> dict[tuple[int, int], int]:
    """Returns the times of these readers' rows that are dated in the future, by reader and book.

    Only `happened_at` is read, since `rated_at` is never later than it.
    """
    query = sa.select(*interactions.c["reader", "book", "happened_at"]).where(interactions.c.happened_at > clock.now())
    return {
        (reader, book): time
        for reader, book, time in sql.where_in(connection, query, interactions.c.reader, reader_keys)
    }


def merge_distinct(connection: sa.Connection, rows: Sequence[Sequence[Any]], reader_keys: Sequence[int]) -> Outcome:
    """Merges rows shaped like `Row` into the table. There must be at most one for each reader and book."""
    low, high, people = min(reader_keys), max(reader_keys), schema.readers.c
    span = interactions.c.reader.between(low, high)
    stored = sa.select(sa.func.count()).select_from(interactions).where(span)
    known = set(connection.scalars(sa.select(interactions.c.reader).distinct().where(span)))
    erased = set(
        connection.scalars(sa.select(people.key).where(people.key.between(low, high), people.user_id.is_(None)))
    )
    if erased:
        # A reader may be erased while a long import runs.
        rows = [row for row in rows if row[0] not in erased]
    # A reader who has no rows yet can have no conflicts.
    plain = [row for row in rows if row[0] not in known]
    sql.load(connection, interactions, Row._fields, plain)
    added = changed = len(plain)
    if len(plain) < len(rows):
        before = connection.execute(stored).scalar_one()
        changed += sql.upsert_distinct(
            connection, interactions, Row._fields, _merging, [row for row in rows if row[0] in known]
        )
        added += connection.execute(stored).scalar_one() - before
    if changed:
        readers.mark_changed(connection, reader_keys, by_interaction=True)
    return Outcome(added, changed - added, len(rows) - changed)


def imported_pairs(connection: sa.Connection) -> Iterator[Sequence[tuple[int, int]]]:
    """Yields, in batches, the reader and book keys of the rows that only file imports have written."""
    query = sa.select(interactions.c.reader, interactions.c.book).where(interactions.c.from_file)
    for keys in readers.key_ranges(connection):
        yield sql.raw_rows(connection.execute(query.where(interactions.c.reader.between(keys[0], keys[-1]))))


def remove_pairs(connection: sa.Connection, pairs: Sequence[tuple[int, ...]]) -> None:
    """Deletes the rows of these (reader, book) pairs, except any that an app has written to in the meantime."""
    own = (
        (interactions.c.reader == sa.bindparam("who"))
        & (interactions.c.book == sa.bindparam("what"))
        & interactions.c.from_file
    )
    connection.execute(sa.delete(interactions).where(own), [{"who": reader, "what": book} for reader, book in pairs])
    readers.mark_changed(connection, list({reader for reader, _ in pairs}))


def remove(connection: sa.Connection, user_id: str, book_id: str | None) -> None:
    """Deletes a reader's interactions with every edition of a book, or with all books if `book_id` is None."""
    editions = None if book_id is None else books.editions_of(connection, [books.get(connection, book_id).work])
    if (reader := readers.keys_of(connection, [user_id]).get(user_id)) is None:
        return
    removal = sa.delete(interactions).where(interactions.c.reader == reader)
    if editions is not None:
        removal = removal.where(interactions.c.book.in_([book.key for book in editions]))
    if connection.execute(removal).rowcount:
        readers.mark_changed(connection, [reader])


def move(connection: sa.Connection, new_keys: Mapping[int, int]) -> None:
    """Moves interactions from old book keys to new ones. The caller must mark their readers as changed."""
    removal = sa.delete(interactions).where(interactions.c.book.in_(new_keys)).returning(*interactions.c[Row._fields])
    rows = [Row(*row)._replace(book=new_keys[row.book]) for row in connection.execute(removal)]
    sql.upsert(connection, interactions, Row._fields, _merging, rows)


def readers_of(connection: sa.Connection, book_keys: Sequence[int]) -> list[int]:
    """Returns the keys of these books' readers, by a table scan: it is rare, and an index would slow every write."""
    query = sa.select(interactions.c.reader).distinct()
    return list(
        {
            key
            for batch in sql.batches(book_keys)
            for key in connection.scalars(query.where(interactions.c.book.in_(batch)))
        }
    )


def _merging(insert: sql.Insert) -> sql.Insert:
    """Adds a conflict clause that applies the rule of `domain/precedence.py` in SQL."""
    old, new = interactions.c, insert.excluded
    undated, view = (sa.literal_column(str(number), sa.BigInteger) for number in (UNDATED, Kind.VIEW.value))

    def standing(row: Any) -> sa.Tuple:
        """Ranks events: any other kind beats a view, then the later event wins, then the stronger kind."""
        return sa.tuple_(row.kind != view, sa.func.coalesce(row.happened_at, undated), row.kind)

    new_kind = standing(new) > standing(old)
    old_time, new_time = sa.func.coalesce(old.rated_at, undated), sa.func.coalesce(new.rated_at, undated)
    new_rating = new.rating.is_not(None) & (
        old.rating.is_(None) | (new_time > old_time) | ((new_time == old_time) & (new.rating != old.rating))
    )
    winners = {"kind": new_kind, "happened_at": new_kind, "rating": new_rating, "rated_at": new_rating}
    updates = {name: sa.case((wins, new[name]), else_=old[name]) for name, wins in winners.items()}
    return insert.on_conflict_do_update(
        index_elements=["reader", "book"],
        set_={**updates, "arrived_at": new.arrived_at, "from_file": old.from_file & new.from_file},
        where=new_kind | new_rating | (old.from_file & ~new.from_file),
    )
