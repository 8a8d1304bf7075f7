"""The options of an import, which the command and the upload route share."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, ValidationInfo, field_validator

from fairshelf.domain.records import Id, Line, Record


def _check_pair(text: str) -> str:
    if not all(text.partition("=")):
        raise ValueError("needs the form NAME=VALUE")
    return text


def scale_of(text: str) -> tuple[float, float]:
    ends = re.fullmatch(r"(\d+(?:\.\d+)?)-(\d+(?:\.\d+)?)", text)
    if not ends or float(ends[1]) >= float(ends[2]):
        raise ValueError("needs the lowest and highest rating, such as 1-10")
    return float(ends[1]), float(ends[2])


Pairs = Annotated[list[Annotated[Line, AfterValidator(_check_pair)]], Field(max_length=500)]


class ImportOptions(Record):
    column: Pairs = Field([], description="FIELD=HEADING, for a heading that isn't known; FIELD=- leaves a field out.")
    columns: Line | None = Field(None, description="The columns of a file with no header, joined by commas.")
    encoding: Line | None = Field(None, description="Such as cp1251, where it was guessed wrongly.")
    sheet: Line | None = Field(None, description="Of a workbook that has several.")
    marc_id: str = Field("001", pattern=r"^(isbn|00[1-9]|[0-9]{3}[a-z0-9])$", description="001, isbn, or such as 907a.")
    age_by: Pairs = Field([], description="GENRE-OR-TAG=AGES, for books whose own age is unknown.")
    scale: Annotated[Line, AfterValidator(lambda text: scale_of(text) and text)] | None = Field(
        None, description="Such as 1-10. A 0 below the scale is a read with no rating."
    )
    dates: Literal["day-first", "month-first"] | None = None
    anonymous: list[Id] = Field(
        [], max_length=100, description="Patron ids whose loans count for popularity only, from now on."
    )
    not_anonymous: list[Id] = Field([], max_length=100, description="Patron ids that are readers after all.")
    sync: bool = Field(False, description="Also hides the books, or removes the interactions, that the file lacks.")
    force: bool = Field(False, description="Goes ahead with what looks like a mix-up.")
    skip_bad_rows: bool = Field(False, description="Takes the good rows of a file that has bad ones.")
    dry_run: bool = Field(False, description="Reports, and changes nothing.")

    @field_validator("not_anonymous")
    @classmethod
    def _not_both(cls, user_ids: list[str], given: ValidationInfo) -> list[str]:
        if set(user_ids) & set(given.data.get("anonymous", [])):
            raise ValueError("can't name a patron who is also named as anonymous")
        return user_ids
