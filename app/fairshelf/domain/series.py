"""Reads a book's places in series, from its fields or its title."""

import re
from functools import lru_cache
from typing import NamedTuple

from fairshelf.domain.records import Book
from fairshelf.domain.text import fold, title_words

_SPELT = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_ROMAN = "i ii iii iv v vi vii viii ix x xi xii".split()  # noqa: SIM905
_NUMBER = rf"(?:\d{{1,5}}(?:\.\d+)?|{'|'.join(_SPELT + _ROMAN)})\b"
_RANGE = rf"(?P<first>{_NUMBER})(?: ?(?:[-\u2013\u2014&/]|to |and )+ ?#?(?P<last>{_NUMBER}))?"
_VOLUME = r"(?:vols?\.?|volumes?|tome|tomo|band|bd\.) ?"
_ANY_MARK = rf"(?:#|{_VOLUME}|(?:books?|bk\.?|no\.|t\.|v\.|part) ?#?)"

_POSITION = re.compile(rf"(?i)\[?{_ANY_MARK}? ?{_RANGE}(?: of \d+)?[.\]]*")
_NUMBERED_NAME = re.compile(
    rf"(?i)[;, ]*(?P<name>[^;#]+?)(?:[,;:]? *# ?|[,;:]? +{_ANY_MARK}|[,;] (?=\d{{1,3}}$))"
    rf"{_RANGE}(?:[,;] part (?P<part>\d))?"
)
_BRACKETS = re.compile(r"\(((?:[^()]|\([^()]*\))+)\)")
# Book and Part are also ordinary words, as in The Jungle Book 2, so they count only after punctuation.
_IN_TITLE = re.compile(
    rf"(?i)(?P<name>[^(]{{2,}}?)(?:[ ,.:;/(\u2013-]+{_VOLUME}|[ ,:]+#(?=[\d-]+(?:$|:))|"
    rf"(?<=\w{{4}})\. (?=\d{{1,3}}(?:$|[,:]))| (?=0\d$)| *[,.:(\u2013-] *(?:books?|part) ){_RANGE}"
    r"(?= ?(?:$|[,.:;/()\u2013-]))"
)
_IN_SUBTITLE = re.compile(rf"(?i).+: (?P<name>[^:]+?) books? {_RANGE}")
_INCLUDES = re.compile(
    r"(?i)(?P<name>[^(,:]+?) ?[(,:].*includes vol\w*\.? (?P<first>\d{1,4})\b.*\b(?P<last>\d{1,4})\W*"
)
_SET_WORDS = re.compile(
    r"(?i):? (?:\d+[- ]book )?(?:paperback |hardcover |starter )?(?:box(?:ed)? ?set|set|collection)$"
)
_AMAZON = re.compile(r"(?is)(?:Book (?P<first>\d+(?:\.\d+)?) of \d+|Part of): (?P<name>.+?)(?: \(\d+ books\))?")
_MARKS = re.compile(r"(?i)\((?:r|tm)\)|[\u00ae\u2122]")
_KINDS_OF_SERIES = ("series", "trilogy", "quartet", "saga", "books", "novels")
_LONGEST_READ = 300


class Volume(NamedTuple):
    """A place in a series. Only an omnibus has a `last`."""

    series: str
    first: float | None = None
    last: float | None = None

    def __str__(self) -> str:
        numbers = "-".join(f"{number:g}" for number in self[1:] if number is not None)
        return f"{self.series} #{numbers}" if numbers else self.series


@lru_cache(2**16)
def series_key(name: str) -> str:
    """Returns the same text for `The Wick Papers`, `Wick Papers, The` and `wick papers series`."""
    kept = title_words(_MARKS.sub("", name))
    while len(kept) > 1 and kept[-1] in _KINDS_OF_SERIES:
        kept.pop()
    return "".join(kept) or fold(name)


def volumes_of(book: Book) -> list[Volume]:
    """Returns the book's place in each of its series, the main one first."""
    if not book.series:
        return []
    first, last = book.series_position, book.series_end
    main = Volume(book.series, first, last if first is not None and last and last > first else None)
    return [main, *(volume for text in book.other_series for volume in volumes_in_name(text))]


def read_position(text: str) -> tuple[float, float | None] | None:
    """Reads a position such as `3`, `Vol. III` or `#1-3`, as its first and last number."""
    found = _POSITION.fullmatch(text[:_LONGEST_READ].strip())
    return _range(found) if found else None


def volumes_in_name(text: str) -> list[Volume]:
    """Reads a series cell, which may hold numbers too, as in `Agent Vale, #7; Border Trilogy, #3`."""
    if found := _AMAZON.fullmatch(text):
        return [Volume(found["name"], float(found["first"]) if found["first"] else None)]
    return _numbered(text) or [Volume(text)]


def volumes_in_title(title: str) -> list[Volume]:
    """Finds the series in a title such as `Catching Fire (The Hunger Games, #2)` or `Naruto, Vol. 3`."""
    title = title[:_LONGEST_READ]
    if volumes := next(filter(None, map(_numbered, reversed(_BRACKETS.findall(title)))), None):
        return volumes
    if found := _INCLUDES.fullmatch(title) or _IN_TITLE.match(title) or _IN_SUBTITLE.fullmatch(title):
        first, last = _range(found)
        return [Volume((last and _SET_WORDS.sub("", found["name"])) or found["name"], first, last)]
    return []


def _numbered(text: str) -> list[Volume]:
    volumes, start = [], 0
    while found := _NUMBERED_NAME.match(text, start, _LONGEST_READ):
        first, last = _range(found)
        # Part 2 of volume 3 goes between volumes, as 3.2.
        volumes.append(Volume(found["name"], first + int(found["part"] or 0) / 10, last))
        start = found.end()
    return volumes


def _range(found: re.Match[str]) -> tuple[float, float | None]:
    first, last = _number(found["first"]), found["last"] and _number(found["last"])
    return first, last if last and last > first else None


def _number(text: str) -> float:
    return next(
        (float(each.index(text.lower()) + 1) for each in (_SPELT, _ROMAN) if text.lower() in each), None
    ) or float(text)
