"""Reads an interactions file into checked, compact columns."""

import polars as pl

from fairshelf.common import clock
from fairshelf.domain.precedence import standing
from fairshelf.domain.records import EARLIEST, KINDS, TOO_EARLY, ZONELESS_TOLERANCE, BookId, Id
from fairshelf.imports import cells
from fairshelf.imports.checks import accepted, check_values, distinct, refuse
from fairshelf.imports.interactions import dates
from fairshelf.imports.options import ImportOptions, scale_of
from fairshelf.imports.summary import Summary
from fairshelf.imports.table import LINE, Table
from fairshelf.store.erasures import ZONELESS_MARGIN
from fairshelf_model.library import Kind

_KIND_WORDS = {
    Kind.READ: "rate rated rating loan borrow borrowed checkout finished purchase"
    " issue issued renew renewal renewed onsite_checkout",
    Kind.WANT: "wanted wish wishlist to-read hold",
    Kind.VIEW: "viewed click",
    Kind.DISMISS: "dismissed",
}
_KINDS = KINDS | {word: int(kind) for kind, spellings in _KIND_WORDS.items() for word in spellings.split()}
_NOT_READING = ["return", "returned", "checkin", "check-in", "localuse", "payment", "writeoff"]
"""Events in a circulation log that say nothing more of what a reader has chosen."""
_TOLERATED_ROUNDED = 0.01


def read_events(table: Table, options: ImportOptions, summary: Summary) -> pl.DataFrame:
    """Returns user_id, book_id, kind, rating, happened_at and has_zone for the valid rows. Ids are categorical."""
    batches, passed_over = [], 0
    for frame in table.frames():
        kept = frame.remove(pl.col("kind").str.to_lowercase().is_in(_NOT_READING)) if "kind" in frame else frame
        batches.append(_compact(kept, options, summary))
        passed_over += len(frame) - len(kept)
    events = pl.concat(batches)
    if passed_over:
        summary.notes.append(f"Returns, payments and uses in the library were left out ({passed_over:,}).")
    for column, rule in (("user_id", Id), ("book_id", BookId)):
        check_values(events, column, rule, summary)
        values = distinct(events[column])
        if whole := cells.whole_ids(values):
            events = events.with_columns(pl.col(column).cast(pl.String).replace(whole).cast(pl.Categorical))
        # A few rounded book ids just match nothing, but rounded user ids would merge different readers.
        rounded = pl.col(column).is_in(list(filter(cells.ROUNDED.fullmatch, values)))
        if column == "user_id" or len(events.filter(rounded)) > _TOLERATED_ROUNDED * len(events):
            refuse(events, rounded, column, "was rounded by a spreadsheet; save the column as text", summary)
    events = with_moments(events, options, summary)
    return accepted(events, summary).select("user_id", "book_id", "kind", "rating", "happened_at", "has_zone")


def earliest_time() -> pl.Expr:
    """Returns the earliest time at which an event may have happened, which is the time to compare with an erasure."""
    return pl.col("happened_at") - pl.when("has_zone").then(0).otherwise(ZONELESS_MARGIN)


def with_moments(events: pl.DataFrame, options: ImportOptions, summary: Summary) -> pl.DataFrame:
    """Combines the `day` and `microseconds` from `split_moments` into `happened_at`, and refuses invalid dates."""
    starts, now = dates.read_days(distinct(events["day"]), options.dates), clock.now()
    start = (
        pl.col("day").replace_strict(starts, default=None, return_dtype=pl.Int64) if starts else pl.lit(None, pl.Int64)
    )
    events = events.with_columns(happened_at=start + pl.col("microseconds")).rename({"day": "date"})
    moment = pl.col("happened_at")
    refuse(
        events,
        pl.col("date").is_not_null() & moment.is_null(),
        "date",
        "can't be read; write it as 2024-03-31",
        summary,
    )
    refuse(
        events,
        moment > now + int(ZONELESS_TOLERANCE.total_seconds()) * clock.SECOND,
        "date",
        "is in the future",
        summary,
    )
    refuse(events, moment < clock.from_datetime(EARLIEST), "date", TOO_EARLY, summary)
    return events.drop("date", "microseconds")


def stars_of(frame: pl.DataFrame, scale: str | None, summary: Summary) -> pl.Expr:
    """Converts the rating column to 1-5 stars. A rating outside the declared scale is refused, never clipped."""
    low, high = scale_of(scale or "1-5")
    text = unless_blank("rating")
    number = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    unrated = (number == 0) & (scale is not None and low > 0)
    outside = text.is_not_null() & ~(number.is_between(low, high) | unrated).fill_null(False)
    advice = "" if scale else "; for another scale, or for 0 as unrated, give --scale, such as 1-10"
    refuse(frame, outside, "rating", f"is not from {low:g} to {high:g}{advice}", summary)
    return pl.when(~unrated).then(number if (low, high) == (1, 5) else (1 + 4 * (number - low) / (high - low)).round(6))


def unless_blank(column: str) -> pl.Expr:
    return pl.when(~pl.col(column).str.to_lowercase().is_in(cells.NO_VALUE)).then(pl.col(column))


def _compact(frame: pl.DataFrame, options: ImportOptions, summary: Summary) -> pl.DataFrame:
    if "book_id" not in frame:
        frame = frame.rename({"isbn": "book_id"})
    frame = frame.with_columns(
        pl.lit(None, pl.String).alias(name) for name in ("rating", "kind", "timestamp") if name not in frame
    )
    frame = frame.with_columns(
        stars=stars_of(frame, options.scale, summary),
        code=unless_blank("kind")
        .fill_null("read")
        .str.to_lowercase()
        .replace_strict(_KINDS, default=None, return_dtype=pl.Int8),
    )
    refuse(frame, pl.col("code").is_null(), "kind", f"is not one of {', '.join(KINDS)}", summary)
    refuse(frame, pl.col("stars").is_not_null() & (pl.col("code") != Kind.READ), "kind", "can't have a rating", summary)
    moments = dates.split_moments(frame.select(unless_blank("timestamp")).to_series())
    compact = frame.select(LINE, "user_id", "book_id", kind="code", rating="stars").hstack(moments)
    return compact.with_columns(pl.col("user_id", "book_id", "day").cast(pl.Categorical))


def one_row_a_pair(events: pl.DataFrame, reader: str, book: str) -> pl.DataFrame:
    """Reduces the events to one row for each reader and book, sorted by reader.

    It keeps what the store would keep, so that a second import finds nothing to change.
    """
    rated = pl.col("rating").is_not_null()
    events = events.select(reader, book, "kind", "happened_at", "rating", rated_at=pl.when(rated).then("happened_at"))
    events = events.sort(reader, book, maintain_order=True)
    follows = (
        pl.col(reader).eq_missing(pl.col(reader).shift()) & pl.col(book).eq_missing(pl.col(book).shift())
    ).fill_null(False)
    repeated = events.select(follows | follows.shift(-1, fill_value=False)).to_series()
    if not repeated.any():
        return events
    rivals = events.filter(repeated)
    pairs, kinds, times, is_rated = (
        column.to_numpy()
        for column in rivals.select(
            pairs=(~follows).cum_sum(), kinds="kind", times=pl.col("happened_at").fill_null(clock.UNDATED), rated=rated
        )
    )
    by_kind, by_rating = standing(pairs, kinds, times, is_rated, times)
    folded = rivals[by_kind].with_columns(rivals.select("rating", "rated_at")[by_rating])
    return events.filter(~repeated).merge_sorted(folded, reader)
