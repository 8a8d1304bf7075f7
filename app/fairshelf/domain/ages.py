"""The rule that decides a book's age range. When in doubt, a book is for older readers or of unknown age."""

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

ADULT = 18
KINDERGARTEN_AGE = 5

Source = Literal["correction", "age_list", "marc", "file", "duplicate", "reading_age", "rule"]
"""Where a statement of a book's ages came from. A new one replaces only the previous one from the same source."""

_BY_A_PERSON: tuple[Source, ...] = ("correction", "age_list")
_OF_SUITABILITY: tuple[Source, ...] = (*_BY_A_PERSON, "marc", "file", "duplicate")


class Ages(NamedTuple):
    low: int | None = None
    high: int | None = None
    doubtful: bool = False
    """True if part of the statement was not understood. The age is then unknown, though no lower than `low`."""

    @property
    def min_age(self) -> int | None:
        # Nothing that was not understood could be stricter than adult.
        return None if self.doubtful and (self.low or 0) < ADULT else self.low


SILENT = Ages()
DOUBTFUL = Ages(doubtful=True)


def strictest(statements: Iterable[Ages]) -> Ages:
    """Returns the range with the highest lower bound (the first, in a tie), marked doubtful if any statement is."""
    said = [ages for ages in statements if ages != SILENT]
    winner = max(said, key=lambda ages: -1 if ages.low is None else ages.low, default=SILENT)
    return winner._replace(doubtful=any(ages.doubtful for ages in said))


def settle(by_source: Mapping[Source, Ages]) -> Ages:
    """Decides a book's ages from the latest statement of each source."""
    stated = strictest(by_source.get(source, SILENT) for source in _OF_SUITABILITY)
    if word := next((by_source[source] for source in _BY_A_PERSON if source in by_source), None):
        # A person's statement alone decides whether the ages are in doubt.
        stated = stated._replace(doubtful=word.doubtful)
    # An --age-by rule applies only if no other source gave a lower bound or raised a doubt.
    rule = by_source.get("rule", SILENT) if stated.low is None and not stated.doubtful else SILENT
    # Reading difficulty may supply the ages or raise them, unless a person has stated them.
    difficulty = SILENT if word else by_source.get("reading_age", SILENT)
    if stated.low is not None:
        difficulty = difficulty._replace(doubtful=False)
    return strictest([stated, rule, difficulty])
