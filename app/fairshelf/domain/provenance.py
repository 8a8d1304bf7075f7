"""Tracks where a book's values came from, so that a person's correction survives later imports."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import orjson

from fairshelf.common.errors import InvalidError
from fairshelf.domain.ages import SILENT, Ages, Source, settle
from fairshelf.domain.records import LIST_FIELDS, Book, Status

Fields = dict[str, Any]
AGE_FIELDS = ("min_age", "max_age")
WITHDRAWAL: Fields = {"hidden": True, "withdrawn": True}
"""The fields that an import sets on a book that the feed no longer offers."""


@dataclass
class _Provenance:
    ages: dict[Source, Ages]
    """Each source's latest statement."""
    overruled: dict[Source, Ages] = field(default_factory=dict)
    """The statements from before the ages were corrected, for the sources that have made none since."""
    imported: Fields = field(default_factory=dict)
    """For each corrected field other than the ages, the value that it would have without the correction."""


def imported(book: Book, fields: Fields, ages: dict[Source, Ages]) -> Book:
    """Returns the book updated with an import's fields and age statements. Corrections are kept."""
    provenance, values = _read(book), _stored(fields)
    if "hidden" in values:
        values.setdefault("withdrawn", False)
    elif provenance.imported.get("withdrawn", book.withdrawn):
        values |= {"hidden": False, "withdrawn": False}
    if provenance.imported:
        if values.get("hidden") is False and not book.hidden:
            # The feed now agrees that it should be shown, and so may withdraw it again one day.
            _forget(provenance, "hidden")
        for name in provenance.imported.keys() & values.keys():
            provenance.imported[name] = values.pop(name)
    for source, statement in ages.items():
        provenance.overruled.pop(source, None)
        provenance.ages[source] = statement
    return _written(book._replace(**values), provenance)


def corrected(book: Book, fields: Fields) -> Book:
    """Returns the book with a person's corrections applied.

    A field that is sent back unchanged is not a correction, unless it protects readers: `hidden` or `min_age`.
    """
    provenance, values = _read(book), _stored(fields)
    for name, value in values.items():
        if name not in AGE_FIELDS and (value != getattr(book, name) or (name == "hidden" and value)):
            names = ("hidden", "withdrawn") if name == "hidden" else (name,)
            provenance.imported = {each: getattr(book, each) for each in names} | provenance.imported
            if value == provenance.imported[name] and not (name == "hidden" and value):
                _forget(provenance, name)
    after = book._replace(**values, withdrawn=book.withdrawn and "hidden" not in values)
    if _ages_of(after) != _ages_of(book) or values.get("min_age") is not None:
        provenance.ages.pop("correction", None)
        provenance.overruled |= provenance.ages
        provenance.ages = {"correction": _ages_of(after)._replace(doubtful=after.min_age is None)}
    return _written(after, provenance)


def replaced(book: Book, fields: Fields) -> Book:
    """Returns the book with these fields overwritten. The provenance of each value that changes is discarded."""
    provenance, values = _read(book), _stored(fields)
    for name in [name for name, value in values.items() if value != getattr(book, name)]:
        _forget(provenance, name)
    after = book._replace(**values, withdrawn=book.withdrawn and "hidden" not in values)
    if _ages_of(after) != _ages_of(book):
        source: Source = "age_list" if book.status == Status.DESCRIBED and after.min_age is not None else "file"
        provenance.ages, provenance.overruled = {source: _ages_of(after)}, {}
    return _written(after, provenance)


def uncorrected(book: Book, names: list[str]) -> Book:
    """Returns the book with the corrections of these fields removed, and their imported values restored."""
    provenance, values = _read(book), Fields()
    for name in names:
        values |= _forget(provenance, name)
    if any(name in AGE_FIELDS for name in names):
        provenance.ages.pop("correction", None)
        provenance.ages, provenance.overruled = provenance.overruled | provenance.ages, {}
    return _written(book._replace(**values), provenance)


def corrected_fields(book: Book) -> list[str]:
    provenance = _read(book)
    names = [name for name in provenance.imported if name != "withdrawn"]
    return sorted([*names, *AGE_FIELDS] if "correction" in provenance.ages else names)


def age_statements(book: Book) -> dict[Source, Ages]:
    return _read(book).ages


def least_age(book: Book) -> int | None:
    """Returns the age below which no reader may be offered the book.

    Even a book of unknown age may have one, if part of its record was understood.
    """
    return book.min_age if book.min_age is not None or book.provenance is None else _least_age(book.provenance)


@lru_cache(4096)
def _least_age(text: str) -> int | None:
    return settle(_statements(orjson.loads(text), "ages")).low


def _ages_of(book: Book) -> Ages:
    if book.min_age is not None and book.max_age is not None and book.min_age > book.max_age:
        raise InvalidError(f"Book {book.book_id!r} would have min_age above max_age. Set both.")
    return Ages(book.min_age, book.max_age)


def _forget(provenance: _Provenance, name: str) -> Fields:
    names = ("hidden", "withdrawn") if name == "hidden" else (name,)
    return {each: provenance.imported.pop(each) for each in names if each in provenance.imported}


def _stored(fields: Fields) -> Fields:
    return {
        name: tuple(value) if name in LIST_FIELDS else None if value == "" else value for name, value in fields.items()
    }


def _read(book: Book) -> _Provenance:
    """Parses a book's provenance. Most books have none stored, which means that all their values came from files."""
    if book.provenance is None:
        return _Provenance({"file": Ages(book.min_age, book.max_age)})
    stored = orjson.loads(book.provenance)
    return _Provenance(
        _statements(stored, "ages"), _statements(stored, "overruled"), _stored(stored.get("imported", {}))
    )


def _statements(stored: dict[str, Any], name: str) -> dict[Source, Ages]:
    return {source: Ages(*ages) for source, ages in stored.get(name, {}).items()}


def _written(book: Book, provenance: _Provenance) -> Book:
    provenance.ages = {source: ages for source, ages in provenance.ages.items() if ages != SILENT}
    ages, text = settle(provenance.ages), None
    if provenance.ages.keys() - {"file"} or ages.doubtful or provenance.imported:
        parts = {name: part for name, part in vars(provenance).items() if part}
        text = orjson.dumps(parts, default=list, option=orjson.OPT_SORT_KEYS).decode()
    high = None if ages.min_age != ages.low else ages.high
    return book._replace(min_age=ages.min_age, max_age=high, provenance=text)
