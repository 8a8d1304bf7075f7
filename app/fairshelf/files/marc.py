"""MARC 21 and MARCXML records, as rows in the plain book form."""

import logging
import re
from collections.abc import Iterator
from typing import Any
from xml.sax import SAXException
from xml.sax.expatreader import ExpatParser

import pymarc

from fairshelf.errors import InvalidError
from fairshelf.files.ages import Ages, read_ages
from fairshelf.isbns import valid_isbn

# The ages that the standard gives for each code of 008/22. "Juvenile" spans 0 to 15, and so says nothing of one child.
_AUDIENCES: dict[str, Ages] = {"a": (0, 5), "b": (6, 8), "c": (9, 13), "d": (14, 17), "e": (18, None)}
_INTEREST_AGE, _INTEREST_GRADE = "1", "2"
_XML_BLOCK_BYTES = 2**16


def read_marc(content: bytes, id_field: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each record's number stands for its line."""
    logging.getLogger("pymarc").setLevel(logging.ERROR)
    try:
        is_binary = content[:5].isdigit()
        records = pymarc.MARCReader(content, hide_utf8_warnings=True) if is_binary else _xml_records(content)
        for number, record in enumerate(records, 1):
            if record is None:
                raise InvalidError(f"MARC record {number} is damaged or cut short. Export the file again.")
            yield number, _book(record, id_field)
    except (SAXException, pymarc.PymarcException, KeyError) as error:
        raise InvalidError(f"The file can't be read as MARCXML: {error}") from None


def _xml_records(content: bytes) -> Iterator[pymarc.Record]:
    """A block at a time, since a parsed record is many times the size of its text."""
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
    series = record.get_fields("830") + record.get_fields("800") + record.get_fields("490", "440")
    volume = re.search(r"\d+(\.\d+)?", series[0].get("v") or "") if series else None
    year = re.search(r"\d{4}", " ".join([fixed[7:11], *values("264 260", "c")]))
    low, high = _ages(record, fixed) or (None, None)
    identifiers = (
        isbns if id_field == "isbn" else values(id_field[:3], id_field[3]) if id_field[3:] else [control(id_field)]
    )
    return {
        "book_id": first(identifiers),
        "title": ": ".join(values("245", "a") + values("245", "b") + values("245", "p")),
        "authors": [_upright(name) for name in values("100", "a") + values("700", "a")] or values("110", "a"),
        "series": _trimmed(series[0].get("t") or series[0].get("a") or "") if series else None,
        "series_position": volume and volume[0],
        "genres": values("655 650", "a"),
        "publisher": first(values("264 260", "b")),
        "year": year and year[0],
        "language": fixed[35:38] if fixed[35:38].isalpha() else None,
        "isbn": isbns,
        "min_age": low,
        "max_age": high,
        "description": first([value for field in record.get_fields("520") for value in field.get_subfields("a")]),
    }


def _ages(record: pymarc.Record, fixed: str) -> Ages | None:
    """A stated interest level beats the audience code. A reading level says how hard a book is, not whom it suits."""
    for field in record.get_fields("521"):
        text, level = _trimmed(field.get("a") or ""), field.indicator1
        labelled = level == " " and re.search(r"(?i)\b(ages?|grades?|years)\b", text)
        if (level in (_INTEREST_AGE, _INTEREST_GRADE) or labelled) and (
            ages := read_ages(text, level == _INTEREST_GRADE)
        ):
            return ages
    # In maps, serials and mixed materials this position means something else.
    leader = str(record.leader)
    return None if leader[6] in "efp" or leader[7] in "bis" else _AUDIENCES.get(fixed[22])


def _trimmed(text: str) -> str:
    """Without the cataloguer's closing punctuation; an initial keeps its stop."""
    return re.sub(r"(?<!\b[A-Z])\.$", "", text.rstrip(" /:;,=")).strip().replace("|", "/")


def _upright(name: str) -> str:
    surname, _, given = name.partition(", ")
    return f"{given} {surname}".strip()
