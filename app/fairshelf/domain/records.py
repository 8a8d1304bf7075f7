"""Books and interactions as users send them, by file or by HTTP, and the rules that they must meet."""

import re
from datetime import UTC, datetime, timedelta
from enum import IntEnum
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from fairshelf.domain.isbns import valid_isbn
from fairshelf_model.library import Kind

LIST_SEPARATOR = "|"
CLOCK_TOLERANCE = timedelta(minutes=5)
ZONELESS_TOLERANCE = timedelta(hours=14)
"""A time with no zone is read as UTC, so it may be up to this far ahead of the real time."""
EARLIEST = datetime(1000, 1, 1, tzinfo=UTC)
"""Earlier dates are refused, since programs write the year 1 to mean no date."""
TOO_EARLY = "is before the year 1000; leave it out if it isn't known"

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")

KindName = Literal["read", "want", "view", "dismiss"]


def _check_id(value: str) -> str:
    if value != value.strip() or _CONTROL.search(value):
        raise ValueError("an id can't start or end with a space, or hold control characters")
    if value in (".", ".."):
        raise ValueError("an id can't be . or .., which URLs can't carry")
    return value


def _check_book_id(value: str) -> str:
    if value == "top":
        raise ValueError("a book's id can't be top, which is a route")
    return value


def _digits(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _check_text(value: str) -> str:
    if "\x00" in value:
        raise ValueError("text can't hold NUL")
    return value.strip()


def _check_name(value: str) -> str:
    if not value or LIST_SEPARATOR in value:
        raise ValueError(f"a value in a list can't be blank or hold {LIST_SEPARATOR}")
    return value


def _check_isbn(value: str) -> str:
    if (compact := valid_isbn(value)) is None:
        raise ValueError("is not a valid ISBN-10 or ISBN-13")
    return compact


def _check_unix_time(value: Any) -> Any:
    if re.fullmatch(r"-?\d{1,8}(\.\d*)?", str(value)):
        raise ValueError("is too small for a Unix time; write a date as 2024-03-31")
    return value


def _check_time(value: datetime) -> datetime:
    tolerance = CLOCK_TOLERANCE if value.tzinfo else ZONELESS_TOLERANCE
    moment = value if value.tzinfo else value.replace(tzinfo=UTC)
    if moment > datetime.now(UTC) + tolerance:
        raise ValueError("is in the future")
    if moment < EARLIEST:
        raise ValueError(TOO_EARLY)
    return value


def text_up_to(limit: int) -> tuple[Any, ...]:
    return Field(max_length=limit), AfterValidator(_check_text)


Id = Annotated[str, Field(min_length=1, max_length=200), BeforeValidator(_digits), AfterValidator(_check_id)]
BookId = Annotated[Id, AfterValidator(_check_book_id)]
Line = Annotated[str, *text_up_to(1000)]
Name = Annotated[Line, AfterValidator(_check_name)]
Names = Annotated[list[Name], Field(max_length=200), AfterValidator(lambda names: list(dict.fromkeys(names)))]
Isbn = Annotated[str, Field(max_length=30), AfterValidator(_check_isbn)]
Age = Annotated[int, Field(ge=0, le=150)]
Year = Annotated[int, Field(ge=-5000, le=3000)]
Position = Annotated[float, Field(ge=0, le=100_000)]
Stars = Annotated[float, Field(ge=1, le=5)]


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class BookFields(Record):
    title: Line | None = Field(None, examples=["Matilda"])
    authors: Names = Field([], examples=[["Roald Dahl"]])
    series: Line | None = None
    series_position: Position | None = None
    genres: Names = []
    publisher: Line | None = None
    year: Year | None = None
    language: Line | None = None
    isbn: Isbn | None = None
    other_isbns: Annotated[list[Isbn], Field(max_length=200)] = []
    min_age: Age | None = Field(None, examples=[7], description="Without it, the book is offered to no child.")
    max_age: Age | None = None
    tags: Names = []
    description: Annotated[str, *text_up_to(20_000)] | None = None
    image_url: Annotated[str, *text_up_to(2000)] | None = None
    hidden: bool = False
    illustrators: Names = []
    series_end: Position | None = Field(None, description="For an omnibus, the last volume that it holds.")
    other_series: Names = Field([], examples=[["Border Trilogy #3"]])

    @model_validator(mode="after")
    def _ages_in_order(self) -> Self:
        if self.min_age is not None and self.max_age is not None and self.min_age > self.max_age:
            raise ValueError("min_age is above max_age")
        return self


class BookRecord(BookFields):
    book_id: BookId


class Interaction(Record):
    user_id: Id = Field(examples=["reader-1"])
    book_id: BookId = Field(examples=["matilda"])
    kind: KindName = "read"
    rating: Annotated[Stars, Field(strict=True)] | None = Field(None, examples=[5])
    timestamp: Annotated[datetime, BeforeValidator(_check_unix_time), AfterValidator(_check_time)] | None = Field(
        None, description="When it happened. The default is now; with no zone it is UTC."
    )

    @model_validator(mode="after")
    def _only_reads_are_rated(self) -> Self:
        if self.rating is not None and self.kind != "read":
            raise ValueError("only the kind read can have a rating")
        return self


class Profile(Record):
    birth_year: int | None = Field(
        None, ge=1850, le=3000, examples=[2019], description="Under 18, it limits every list."
    )
    allow_unknown_age: bool = Field(False, description="Lets this child have books whose age is unknown.")
    languages: Names = []
    favourite_genres: Names = Field([], description="These lead the list until the reader has liked a book.")
    excluded_genres: Names = []

    @model_validator(mode="after")
    def _already_born(self) -> Self:
        if self.birth_year is not None and self.birth_year > datetime.now(UTC).year:
            raise ValueError("birth_year is in the future")
        return self


KINDS = {kind.name.lower(): int(kind) for kind in Kind}

LIST_FIELDS = ("authors", "genres", "other_isbns", "tags", "illustrators", "other_series")


class Status(IntEnum):
    DESCRIBED = 0
    MENTIONED = 1
    """Known only from interactions."""
    DELETED = 2
    JOINED = 3
    """An ISBN that interactions named before its book was imported.

    It stays in the work of that book, since a model may know only this row.
    """


class Book(NamedTuple):
    """One edition."""

    key: int
    book_id: str
    status: int
    work: int
    """The key of the lead edition of its work. It is the book's own key unless the book was merged."""
    added_at: int
    title: str | None = None
    authors: tuple[str, ...] = ()
    series: str | None = None
    series_position: float | None = None
    genres: tuple[str, ...] = ()
    publisher: str | None = None
    year: int | None = None
    language: str | None = None
    isbn: str | None = None
    other_isbns: tuple[str, ...] = ()
    min_age: int | None = None
    max_age: int | None = None
    tags: tuple[str, ...] = ()
    description: str | None = None
    image_url: str | None = None
    illustrators: tuple[str, ...] = ()
    series_end: float | None = None
    other_series: tuple[str, ...] = ()
    hidden: bool = False
    withdrawn: bool = False
    """True if it is hidden because a feed dropped it, in which case it is shown again if it returns."""
    provenance: str | None = None
    """JSON that only `provenance.py` reads."""

    @property
    def isbns(self) -> tuple[str, ...]:
        return (self.isbn, *self.other_isbns) if self.isbn else self.other_isbns
