"""Splits a cell of people's names, in which a comma may separate two people or follow a surname."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Literal

from fairshelf.domain.people import credit_of, person_key
from fairshelf.domain.records import LIST_SEPARATOR
from fairshelf.imports.cells import split_list

Reading = Literal["one", "two", "probably one", "probably two"]

_COMMA = re.compile(r",(?![^()]*\))")
_AND = re.compile(r" (?:&|and|with) (?![^()]*\))")
_ENDING = re.compile(
    r"(?i)(?:jr|sr|ii|iii|iv|ph\.? ?d|m\.?d|m\.?a|inc|ltd|llc|sir|dame)\.?|(?:(?:b|d|ca|fl)\. ?)?\d{3,4}\b.*"
)
_NOTES = re.compile(r" ?\(.*?\)| \d{3,4}\b.*")
_INITIALS = re.compile(r"(?:[^\W\d_a-z]\.-?)+|(?!I+$|IV$)[A-Z]{1,3}")
_PARTICLES = ("de", "del", "della", "di", "du", "da", "la", "le", "van", "von", "der", "den", "ter", "st.")
_NEARLY_ALL = 10


class NameSplitter:
    """Reads each cell by its own form. The rest of the column decides only what a cell leaves open."""

    def __init__(self, cells: Iterable[str], bars_only: bool = False) -> None:
        self._bars_only, self._whole, readings = bars_only, set[str](), Counter[Reading]()
        for parts in () if bars_only else map(_comma_parts, cells):
            reading = _reading(parts[0], parts[1]) if len(parts) > 1 else None
            if reading:
                readings[reading] += 1
            if not reading or (reading == "one" and len(parts) == 2):
                self._whole.add(person_key(", ".join(parts)))
        lists = readings["two"] + readings["probably two"]
        self._is_inverted, self._has_lists = readings["one"] > _NEARLY_ALL * lists, lists > max(readings["one"], 1)

    def split(self, cell: str) -> list[str]:
        if self._bars_only or ";" in cell:
            return split_list(cell if self._bars_only else cell.replace(";", LIST_SEPARATOR), bars_only=True)
        groups = [group.strip(" ,") for group in _AND.split(cell)]
        # Simon & Schuster is one name, and Stan & Jan Berenstain can't be split in two.
        if not all(len(group.split()) > 1 and " of " not in group for group in groups):
            groups = [cell]
        return [name for group in groups for name in self._split_at_commas(group)]

    def _split_at_commas(self, text: str) -> list[str]:
        parts = _comma_parts(text)
        pairs = list(zip(parts[::2], parts[1::2], strict=False))
        if not pairs or not all(self._is_one(*pair) for pair in pairs):
            return parts
        if len(parts) % 2:
            # What follows an inverted name, as in `Gruber, Christian, physicist`, describes that person.
            return [text] if len(parts) == 3 and (self._is_inverted or _reading(*pairs[0]) == "one") else parts
        return [text] if len(pairs) == 1 else list(map(", ".join, pairs))

    def _is_one(self, before: str, after: str) -> bool:
        reading = _reading(before, after)
        if reading in ("one", "two"):
            return reading == "one"
        if any(" " in part and person_key(part) in self._whole for part in (before, after)):
            return self._is_inverted and reading == "probably one"
        return self._is_inverted or (reading == "probably one" and not self._has_lists)


def _comma_parts(text: str) -> list[str]:
    """Splits at commas, but keeps what is never a name, such as `Jr.`, dates or a role, with the name before it."""
    parts: list[str] = []
    for part in filter(None, map(str.strip, _COMMA.split(text))):
        if parts and (_ENDING.fullmatch(part) or credit_of(f"x, {part}").name == "x"):
            parts[-1] += f", {part}"
        else:
            parts.append(part)
    return parts


def _reading(before: str, after: str) -> Reading:
    """Says whether the text on both sides of a comma is one inverted name or two people."""
    surname, given = (_NOTES.sub("", part.partition(",")[0]).split() or [part] for part in (before, after))
    if credit_of(before).name != before or not after.startswith(credit_of(after).name):
        return "two"
    # One reading of `Homer, Robert Fagles (Translator)` would leave the book with no author.
    if credit_of(after).role != "author" and len(given) > 1 and not _INITIALS.fullmatch(given[-1]):
        return "two"
    if len(surname) > 1 and "." in surname[0] and surname[0].lower() not in _PARTICLES:
        return "two"
    if _INITIALS.fullmatch(given[-1]) or given[-1] in _PARTICLES or len(surname) == len(given) == 1:
        return "one"
    if len(surname) > 1 and surname[0].lower() in _PARTICLES:
        return "one"
    if any(map(_INITIALS.fullmatch, given[:-1])) and len(surname) > 1:
        return "two"
    return "probably one" if 1 in (len(surname), len(given)) else "probably two"
