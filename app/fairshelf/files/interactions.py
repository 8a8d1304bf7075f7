"""Imports interactions."""

from pathlib import Path

import polars as pl

from fairshelf import clock
from fairshelf.files.checks import check_values, refuse
from fairshelf.files.summary import Summary
from fairshelf.files.table import read_table
from fairshelf.files.writing import in_chunks
from fairshelf.records import KINDS, ZONELESS_TOLERANCE, BookId, Id
from fairshelf.store import books, interactions, readers
from fairshelf.store.database import Database
from fairshelf_model.library import Kind, Progress

_ROWS_IN_CHUNK = 25_000
_OPTIONAL = ["rating", "kind", "timestamp"]


def import_interactions(database: Database, path: Path, progress: Progress) -> Summary:
    table = read_table(path, ["user_id", "book_id"], _OPTIONAL)
    summary = Summary(ignored_columns=table.ignored)
    events = _parse(table.frame, summary)
    summary.stop_if_refused()
    with database.read() as connection:
        erased = readers.erasure_times(connection, events["user_id"].unique().to_list())
    if erased:
        erased_at = pl.col("user_id").replace_strict(erased, default=None, return_dtype=pl.Int64)
        kept = events.filter(erased_at.is_null() | (pl.col("happened_at") > erased_at))
        summary.notes.append(f"{len(events) - len(kept):,} rows of erased readers were left out.")
        events = kept
    rows = _one_row_a_pair(events)
    summary.unchanged = len(events) - len(rows)

    book_ids = events["book_id"].unique(maintain_order=True).to_list()
    with database.write() as connection:
        book_keys = books.keys_of(connection, book_ids, by_isbn=False)
        unknown = [book_id for book_id in book_ids if book_id not in book_keys]
        if unknown and books.has_catalogue(connection):
            summary.notes.append(
                f"{len(unknown):,} books are not in the catalogue, and stay off lists until a books file has them."
            )
        book_keys |= books.mention(connection, unknown)
    rows = rows.with_columns(book=pl.col("book_id").replace_strict(book_keys, return_dtype=pl.Int32))

    for connection, chunk in in_chunks(database, rows, _ROWS_IN_CHUNK, progress):
        reader_keys = readers.enrol(connection, chunk["user_id"].unique(maintain_order=True).to_list())
        keyed = chunk.with_columns(reader=pl.col("user_id").replace_strict(reader_keys), arrived_at=clock.now())
        keys = list(reader_keys.values())
        before = interactions.count_of_readers(connection, keys)
        changed = interactions.merge(connection, keyed.select(interactions.Row._fields).sort("reader", "book").rows())
        added = interactions.count_of_readers(connection, keys) - before
        summary.include(books.Outcome(added, changed - added, len(chunk) - changed))
    return summary


def read_events(path: Path) -> pl.DataFrame:
    """A file's interactions, checked as an import checks them, with one row for each reader and book."""
    summary = Summary()
    events = _parse(read_table(path, ["user_id", "book_id"], _OPTIONAL).frame, summary)
    summary.stop_if_refused()
    return _one_row_a_pair(events)


def _parse(frame: pl.DataFrame, summary: Summary) -> pl.DataFrame:
    frame = frame.with_columns(pl.lit(None, pl.String).alias(name) for name in _OPTIONAL if name not in frame.columns)
    check_values(frame, "user_id", Id, summary)
    check_values(frame, "book_id", BookId, summary)
    text = pl.col("timestamp").str.replace(" ", "T").str.replace("Z$", "+00:00")
    formats = ["%Y-%m-%dT%H:%M:%S%.f%:z", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%d"]
    frame = frame.with_columns(
        stars=pl.col("rating").cast(pl.Float64, strict=False),
        code=pl.col("kind")
        .fill_null("read")
        .str.to_lowercase()
        .replace_strict(KINDS, default=None, return_dtype=pl.Int8),
        moment=pl.coalesce(
            *(
                text.str.to_datetime(form, time_unit="us", time_zone="UTC", strict=False).dt.epoch("us")
                for form in formats
            ),
            pl.when(text.str.contains(r"^\d{9,10}$")).then(text.cast(pl.Int64, strict=False) * clock.SECOND),
        ),
    )
    stars, moment, now = pl.col("stars"), pl.col("moment"), clock.now()
    refuse(
        frame,
        pl.col("rating").is_not_null() & ~stars.is_between(1, 5).fill_null(False),
        "rating",
        "is not from 1 to 5",
        summary,
    )
    refuse(frame, pl.col("code").is_null(), "kind", f"is not one of {', '.join(KINDS)}", summary)
    refuse(frame, stars.is_not_null() & (pl.col("code") != Kind.READ), "kind", "can't have a rating", summary)
    refuse(
        frame,
        pl.col("timestamp").is_not_null() & moment.is_null(),
        "timestamp",
        "is not like 2024-03-31 or 2024-03-31T14:00:00Z",
        summary,
    )
    refuse(
        frame,
        moment > now + ZONELESS_TOLERANCE.total_seconds() * clock.SECOND,
        "timestamp",
        "is in the future",
        summary,
    )
    return frame.select("user_id", "book_id", kind="code", rating="stars", happened_at=moment.clip(upper_bound=now))


def _one_row_a_pair(events: pl.DataFrame) -> pl.DataFrame:
    """Keeps the event that the store would keep, so that a second import finds nothing to change."""
    rated, moment = pl.col("rating").is_not_null(), pl.col("happened_at")
    pair = pl.struct("user_id", "book_id")
    events = events.with_columns(rated_at=pl.when(rated).then(moment), repeated=pair.is_duplicated())
    standing = [pl.col("kind") != Kind.VIEW, moment, pl.col("kind")]
    folded = (
        events.filter("repeated")
        .group_by("user_id", "book_id")
        .agg(
            pl.col("kind", "happened_at").sort_by(standing).last(),
            pl.col("rating", "rated_at").sort_by(rated, moment, maintain_order=True).last(),
        )
    )
    return pl.concat([events.filter(~pl.col("repeated")).select(folded.columns), folded]).sort("user_id", "book_id")
