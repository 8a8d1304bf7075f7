"""Reads MARC 21 and MARCXML records as rows with the columns of a books file."""

import logging
import re
from collections.abc import Iterator
from typing import Any
from xml.sax import SAXException
from xml.sax.expatreader import ExpatParser

import pymarc

from fairshelf.common.errors import InvalidError
from fairshelf.domain.isbns import valid_isbn
from fairshelf.domain.people import credit_of, role_of
from fairshelf.domain.series import Volume, read_position
from fairshelf.imports.formats.marc_kinds import BOOK, DELETED, NO_BOOK, NO_TITLE

# The ages that the standard gives for each code of 008/22. "Juvenile" spans 0 to 15, and so says nothing of one child.
_AUDIENCES = {"a": "ages 0-5", "b": "ages 6-8", "c": "ages 9-13", "d": "ages 14-17", "e": "adult", "f": "adult"}
# The column for each first indicator of field 521. The other notes are about special needs and motivation.
_NOTES = {"1": "ages", "2": "interest_level", " ": "audience_note", "8": "audience_note"}
_READING_SCHEMES = re.compile(r"(?i)lexile|fountas|guided|accelerated|reading counts|\bdra\b|atos")
_CONTENT_ADVICE = "4"
_WARNINGS = re.compile(r"(?i)\b(1[3-9]\+|adults only|mature (readers|audiences|content)|explicit content)")
# Leader/06: text, manuscripts and spoken recordings are books. Holdings, authorities and the like describe no title.
_BOOKS, _OTHER_MATERIAL = "ati", "cdefgjkmopr"
_XML_BLOCK_BYTES = 2**16


def read_marc(content: bytes, id_field: str, encoding: str | None) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yields each record's number, which serves as its line number, and its fields."""
    logging.getLogger("pymarc").setLevel(logging.ERROR)
    try:
        is_binary = content[:5].isdigit()
        records = _binary_records(content, encoding) if is_binary else _xml_records(content)
        for number, record in enumerate(records, 1):
            if record is None:
                raise InvalidError(f"MARC record {number} is damaged or cut short. Export the file again.")
            yield number, _book(record, id_field)
    except (SAXException, pymarc.PymarcException, KeyError) as error:
        raise InvalidError(f"The file can't be read as MARCXML: {error}") from None


def _binary_records(content: bytes, encoding: str | None) -> pymarc.MARCReader:
    """Reads binary MARC. Unless `encoding` is given, each record's leader says whether it is in UTF-8."""
    # Programs that take the file for text end each record, or the last, with a line break.
    content = re.sub(rb"\x1d[\r\n\x1a\0 ]+", b"\x1d", content)
    if encoding:
        return pymarc.MARCReader(content, file_encoding=encoding)
    return pymarc.MARCReader(content, hide_utf8_warnings=True)


def _xml_records(content: bytes) -> Iterator[pymarc.Record]:
    """Parses MARCXML a block at a time, since a parsed record is many times the size of its text."""
    handler, parser = pymarc.XmlHandler(), ExpatParser(namespaceHandling=True)
    parser.setContentHandler(handler)
    for start in range(0, len(content), _XML_BLOCK_BYTES):
        parser.feed(content[start : start + _XML_BLOCK_BYTES])
        yield from handler.records
        handler.records.clear()
    parser.close()
    yield from handler.records


def _book(record: pymarc.Record, id_field: str) -> dict[str, Any]:
    def values(tags: str, code: str) -> list[str]:
        return [_trimmed(value) for field in record.get_fields(*tags.split()) for value in field.get_subfields(code)]

    def control(tag: str) -> str:
        return next((field.data or "" for field in record.get_fields(tag)), "")

    def first(candidates: list[str]) -> str | None:
        return next(filter(None, candidates), None)

    fixed = control("008").ljust(40)
    isbns = [isbn for value in values("020", "a") if (isbn := valid_isbn(re.split(r"[ (:]", value)[0]))]
    series = _series(record)
    year = re.search(r"\d{4}", " ".join([fixed[7:11], *values("264 260", "c")]))
    identifiers = (
        isbns if id_field == "isbn" else values(id_field[:3], id_field[3]) if id_field[3:] else [control(id_field)]
    )
    return {
        "book_id": first(identifiers),
        "title": _title(record),
        "authors": _credits(record) or values("110", "a"),
        "illustrators": None,
        "series": series,
        "series_position": None,
        "other_series": None,
        "genres": values("655 650", "a"),
        "publisher": first(values("264 260", "b")),
        "year": year and year[0],
        "language": fixed[35:38] if fixed[35:38].isalpha() else None,
        "isbn": isbns,
        **_audience(record, fixed),
        "marc_record": _kind(str(record.leader)),
        "description": first([value for field in record.get_fields("520") for value in field.get_subfields("a")]),
    }


def _title(record: pymarc.Record) -> str:
    parts = [(code, _trimmed(text)) for field in record.get_fields("245") for code, text in field.subfields]
    return "".join({"n": ", ", "a": " "}.get(code, ": ") + text for code, text in parts if code in "abnp").lstrip(" ,:")


def _credits(record: pymarc.Record) -> list[str]:
    """Returns each person's name with their role in brackets, as a spreadsheet might give it."""
    statements = [part for field in record.get_fields("245") for part in field.get("c", "").split(";")]
    stated = [credit_of(re.sub(r"^(?:with an? )?([a-z]+)(?:,| by) ", r"\1 by ", _trimmed(part))) for part in statements]
    credits = []
    # A name with a title after it is the author of another work.
    for field in (each for each in record.get_fields("100", "700") if each.get("a") and not each.get("t")):
        surname, _, given = _trimmed(field["a"]).partition(", ")
        if labels := ", ".join(map(_trimmed, field.get_subfields("e", "4"))):
            role = role_of(labels) or ("author" if field.tag == "100" else "other")
        else:
            role = next((each.role for each in stated if surname in each.name and field.tag == "700"), "author")
        credits.append(f"{given} {surname} ({'contributor' if role == 'other' else role})".strip())
    return credits


def _series(record: pymarc.Record) -> list[str]:
    """Returns each series with its number. A work in several parts, numbered in 245, comes first."""
    titles = [(field.get("a"), field.get("n")) for field in record.get_fields("245") if field.get("n")]
    # The first two are the authorised forms of what the others transcribe.
    fields = record.get_fields("830", "800") or record.get_fields("490", "440")
    volumes = []
    for name, number in titles + [(field.get("t") or field.get("a"), field.get("v")) for field in fields]:
        digits = re.search(r"(\d+(?:\.\d+)?)(?:-\d+)*?(-\d+)?(?![\d-])", number or "")
        position = read_position(digits[1] + (digits[2] or "") if digits else _trimmed(number or ""))
        volumes += [str(Volume(_trimmed(name), *position or ()))] if name else []
    return volumes


def _audience(record: pymarc.Record, fixed: str) -> dict[str, list[str]]:
    """Collects everything that the record says about ages, under the columns that a spreadsheet would use."""
    cells: dict[str, list[str]] = {
        name: [] for name in (*_NOTES.values(), "audience_code", "reading_level", "age_warning")
    }
    # 880 holds another field in its original script.
    for field in record.get_fields("521") + [
        each for each in record.get_fields("880") if each.get("6", "").startswith("521")
    ]:
        column = _NOTES.get(field.indicator1, "reading_level")
        if column == "audience_note" and _READING_SCHEMES.search(field.get("b") or ""):
            column = "reading_level"
        cells[column] += field.get_subfields("a")
    for tag, code, column in (("526", "b", "interest_level"), ("385", "a", "reading_level")):
        cells[column] += [value for field in record.get_fields(tag) for value in field.get_subfields(code)]
    for field in record.get_fields("500", "520"):
        if field.tag == "520" and field.indicator1 == _CONTENT_ADVICE:
            cells["audience_note"] += field.get_subfields("a")
        elif field.tag == "500":
            cells["age_warning"] += [found[0] for found in _WARNINGS.finditer(field.get("a", ""))]
    cells["age_warning"] += ["adult" for field in record.get_fields("385") if "adu" in field.get_subfields("b")]
    # In a serial this position means something else.
    if str(record.leader)[7] not in "bis" and fixed[22] in _AUDIENCES:
        cells["audience_code"].append(_AUDIENCES[fixed[22]])
    return cells


def _kind(leader: str) -> str:
    if leader[6] not in _BOOKS + _OTHER_MATERIAL:
        return NO_TITLE
    return DELETED if leader[5] == "d" else BOOK if leader[6] in _BOOKS else NO_BOOK


def _trimmed(text: str) -> str:
    """Strips the cataloguer's closing punctuation, but keeps the full stop after an initial."""
    return re.sub(r"(?<!\b[A-Z])\.$", "", text.rstrip(" /:;,=")).strip().replace("|", "/")
