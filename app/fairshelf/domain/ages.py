"""The one rule for a book's ages, whatever their source: when in doubt, it is for older readers or of unknown age."""

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

ADULT = 18
KINDERGARTEN_AGE = 5

Source = Literal["correction", "age_list", "marc", "file", "duplicate", "reading_age", "rule"]
"""Where a statement came from. A source's new statement replaces its own last one, and no other source's."""

_BY_A_PERSON: tuple[Source, ...] = ("correction", "age_list")
_OF_SUITABILITY: tuple[Source, ...] = (*_BY_A_PERSON, "marc", "file", "duplicate")


class Ages(NamedTuple):
    low: int | None = None
    high: int | None = None
    doubtful: bool = False
    """Something else was said, and not understood. The age is then unknown, though no lower than `low`."""

    @property
    def min_age(self) -> int | None:
        # Nothing that was not understood could be stricter than adult.
        return None if self.doubtful and (self.low or 0) < ADULT else self.low


SILENT = Ages()
DOUBTFUL = Ages(doubtful=True)


def strictest(statements: Iterable[Ages]) -> Ages:
    """The range that starts highest, or the first of several that do."""
    said = [ages for ages in statements if ages != SILENT]
    winner = max(said, key=lambda ages: -1 if ages.low is None else ages.low, default=SILENT)
    return winner._replace(doubtful=any(ages.doubtful for ages in said))


def settle(by_source: Mapping[Source, Ages]) -> Ages:
    """A book's ages, from the latest statement of each source."""
    stated = strictest(by_source.get(source, SILENT) for source in _OF_SUITABILITY)
    if word := next((by_source[source] for source in _BY_A_PERSON if source in by_source), None):
        # A person's word settles a doubt, or raises one.
        stated = stated._replace(doubtful=word.doubtful)
    # A rule by genre only fills a gap.
    rule = by_source.get("rule", SILENT) if stated.low is None and not stated.doubtful else SILENT
    # How hard a book is to read may stand in for its ages, or raise them, but a person's word on them is enough.
    difficulty = SILENT if word else by_source.get("reading_age", SILENT)
    if stated.low is not None:
        difficulty = difficulty._replace(doubtful=False)
    return strictest([stated, rule, difficulty])
