"""Decides which works a list may hold. Every list is filtered here and nowhere else."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated

from pydantic import Field

from fairshelf.domain.ages import ADULT, KINDERGARTEN_AGE
from fairshelf.domain.people import person_key
from fairshelf.domain.records import Age, Id, Line, Profile, Record, Stars, Year, text_up_to
from fairshelf.domain.series import series_key
from fairshelf.domain.text import fold, label, language_code
from fairshelf.serving.catalogue.catalogue import Catalogue
from fairshelf.serving.catalogue.search import relevance
from fairshelf.serving.state.view import View
from fairshelf_model.arrays import Floats, Mask
from fairshelf_model.library import Interactions

Values = Annotated[list[Annotated[Line, Field(min_length=1)]], Field(max_length=50)]


class Filters(Record):
    age: Age | None = Field(None, description="Under 18, only books known to suit this age.", examples=[7])
    grade: int | None = Field(None, ge=0, le=12, description="A US school grade; 0 is kindergarten.")
    allow_unknown_age: bool | None = Field(
        None, description="Lets in books of unknown age, unless a profile forbids it."
    )
    genre: Values = Field(default_factory=list, description="Any of these.")
    exclude_genre: Values = Field(default_factory=list)
    author: Values = Field(default_factory=list, description="Any of these.")
    series: Values = Field(default_factory=list, description="Any of these.")
    min_year: Year | None = Field(None, description="The earliest year of publication.")
    max_year: Year | None = None
    language: Values = Field(default_factory=list, description="Any of these.")
    min_rating: Stars | None = Field(None, description="The least debiased rating.")
    tag: Values = Field(default_factory=list, description="All of these, on one edition.")
    exclude_tag: Values = Field(default_factory=list)
    exclude: list[Id] = Field(default_factory=list, max_length=1000, description="Book ids.")
    max_per_author: int | None = Field(None, ge=1, le=100, description="On each page.")
    next_in_series: bool = Field(False, description="Of a series, only the volume that is due.")
    q: Annotated[str, *text_up_to(200)] | None = Field(None, description="Words that a book must have.")


class ListOptions(Filters):
    n: int = Field(10, ge=1, le=100)
    arrange: bool = Field(True, description="Keeps series in order and authors varied. Off, it is the model's order.")
    explain: bool = Field(False, description="Gives each book its reasons.")
    cursor: str | None = Field(None, max_length=6000, description="The `next_cursor` of the page before.")


@dataclass
class Selection:
    """The works and editions that passed the filters, and each work's relevance if there was a search query."""

    works: Mask
    editions: Mask
    """The editions that the response may show."""
    of_unknown_age: Mask | None
    """The works that were excluded only because their age is unknown."""
    relevance: Floats | None


def select(view: View, filters: Filters, profile: Profile, history: Interactions) -> Selection:
    """Applies the request's filters and the reader's profile, and excludes the books that the reader has had.

    `history` must be indexed by work. Both the profile and the request must allow a book, so a request can only narrow
    what the profile allows.
    """
    catalogue = view.catalogue
    works, editions = catalogue.listed.copy(), _allowed_editions(catalogue, filters, profile)
    if editions is not catalogue.offered:
        works &= catalogue.works(editions)
    works[history.had()] = False
    if filters.exclude:
        works[[catalogue.work_of[row] for row in map(catalogue.find, filters.exclude) if row is not None]] = False
    if filters.genre:
        works &= catalogue.works_with("genre", map(label, filters.genre))
    if filters.author:
        works &= catalogue.works_with("author", map(person_key, filters.author))
    if keys := filters.series and list(map(series_key, filters.series)):
        works &= catalogue.works_with("series", keys) | catalogue.works_with("other_series", keys)
    if filters.min_year is not None:
        works &= catalogue.years >= filters.min_year
    if filters.max_year is not None:
        works &= catalogue.years <= filters.max_year
    if unwanted := filters.exclude_genre + profile.excluded_genres:
        works &= ~catalogue.works_with("genre", map(label, unwanted))
    if filters.min_rating is not None:
        works &= view.model.live_scores.rated_at_least(filters.min_rating, view.fewest_ratings)[: len(works)]
    if filters.next_in_series:
        works &= _due(catalogue, set(history.read().tolist()))
    matches = relevance(catalogue, filters.q) if filters.q else None
    if matches is not None:
        works &= matches > 0
    selection = Selection(works, editions, None, matches)
    _limit_by_age(view, selection, filters, profile)
    return selection


def _due(catalogue: Catalogue, read: set[int]) -> Mask:
    """Marks the works that stand alone or open a series, and the volume that is due in each series that is begun."""
    due, following = catalogue.openings.copy(), []
    for series in {
        series
        for work in read
        if catalogue.books[work].series or work in catalogue.editions
        for series in catalogue.identity(work).series
    }:
        covered = series.covered_by(read.intersection(series.places))
        due[list(series.places)] = False
        if (position := series.due(covered, covered)) is not None:
            following += series.shortest_at(position)
    due[following] = True
    return due


def _allowed_editions(catalogue: Catalogue, filters: Filters, profile: Profile) -> Mask:
    editions = catalogue.offered
    for languages in (filters.language, profile.languages):
        if languages:
            editions = editions & catalogue.editions_with("language", map(language_code, languages))
    for tag in filters.tag:
        editions = editions & catalogue.editions_with("tag", [fold(tag)])
    if filters.exclude_tag:
        editions = editions & ~catalogue.editions_with("tag", map(fold, filters.exclude_tag))
    return editions


def _limit_by_age(view: View, selection: Selection, filters: Filters, profile: Profile) -> None:
    # Only the birth year is known, so assume the younger age: that this year's birthday is still to come.
    stored = None if profile.birth_year is None else max(datetime.now(UTC).year - profile.birth_year - 1, 0)
    by_grade = None if filters.grade is None else filters.grade + KINDERGARTEN_AGE
    ages = [age for age in (stored, filters.age, by_grade) if age is not None and age < ADULT]
    if not ages:
        return
    view.check_current()
    catalogue, works = view.catalogue, selection.works
    works &= catalogue.within_ages(min(ages), max(ages))
    if stored is not None and stored < ADULT:
        allows_unknown = profile.allow_unknown_age and filters.allow_unknown_age is not False
    else:
        allows_unknown = bool(filters.allow_unknown_age)
    if not allows_unknown:
        # Another edition's age says nothing of this one, which may be the unabridged text.
        selection.editions = selection.editions & catalogue.with_age
        selection.of_unknown_age = works & ~catalogue.works(selection.editions)
        works ^= selection.of_unknown_age
