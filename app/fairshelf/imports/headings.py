"""Matches a file's column headings to fields."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from fairshelf.common.errors import InvalidError, quoted
from fairshelf.domain.text import fold, label

_WARNING = "age_warning"
_OF_AGES = re.compile(r"\b(ages?|audiences?|suitable|suitability|maturity)\b")
"""Matches the headings of unrecognised columns that may still mark a book as being for older readers."""


@dataclass(frozen=True)
class Layout:
    """The fields of one kind of file, and the headings by which they are recognised."""

    fields: Mapping[str, str]
    """Each field's usual headings, best first, with `>` between ranks. Two matches in one rank are an error."""
    required: Sequence[Sequence[str]]
    """Groups of fields. The file must have at least one field from each group."""
    repeatable: Collection[str] = ()
    """The fields for which every matching column is read, instead of only the best."""

    def match(self, headings: Sequence[str], chosen: Sequence[str]) -> dict[str, int]:
        """Maps each field to the index of its column. `chosen` holds the user's FIELD=HEADING pairs."""
        keys = [_key(heading) for heading in headings]
        given = dict(pair.split("=", 1) for pair in chosen)
        if unknown := given.keys() - self.fields.keys():
            raise InvalidError(f"--column: {quoted(unknown)} is not a field. The fields are {', '.join(self.fields)}.")
        places = {
            field: keys.index(_key(heading))
            for field, heading in given.items()
            if _key(heading) and _key(heading) in keys
        }
        for field, usual in self.fields.items():
            if field in self.repeatable and field not in given:
                found = [
                    place
                    for place, key in enumerate(keys)
                    if key in (_key(field), *usual.split()) and place not in places.values()
                ]
                places |= {f"{field} {number}" if number else field: place for number, place in enumerate(found)}
                continue
            for rank in () if field in given else (_key(field), *usual.split(">")):
                found = [
                    place for place, key in enumerate(keys) if key in rank.split() and place not in places.values()
                ]
                if len(found) > 1:
                    names = quoted(headings[place] for place in found)
                    raise InvalidError(
                        f"The columns {names} could each be {field}. Choose one with --column {field}=HEADING."
                    )
                if found:
                    places[field] = found[0]
                    break
        if _WARNING in self.fields and _WARNING not in given:
            left_out = {
                _key(word)
                for field, heading in given.items()
                if heading == "-"
                for word in (field, *self.fields[field].split())
            }
            for place, heading in enumerate(headings):
                if (
                    place not in places.values()
                    and keys[place] not in left_out
                    and _OF_AGES.search(label(heading[:100]))
                ):
                    places[f"{_WARNING} {place + 1}"] = place
        return places

    def missing(self, places: Mapping[str, int], chosen: Sequence[str]) -> list[str]:
        given = [pair.split("=", 1) for pair in chosen]
        absent = [heading for field, heading in given if heading != "-" and field not in places]
        return absent + [group[0] for group in self.required if not places.keys() & set(group)]


def field_of(column: str) -> str:
    """Returns a column's field. Extra columns of a repeatable field are named with a number after the field."""
    return column.partition(" ")[0]


def _key(heading: str) -> str:
    return re.sub(r"[\W_]", "", fold(heading))


_BOOK_IDS = "itemid bookno booknumber bibid biblionumber recordid recordnumber productid sku"
_ISBNS = "isbn10 isbns isbnuid > isbn13 ean"

BOOKS = Layout(
    {
        "book_id": f"{_BOOK_IDS} id > asin",
        "title": "booktitle > name bookname",
        "authors": "author bookauthor bookauthors authorname > primaryauthor > writer creator",
        "illustrators": "illustrator illustratedby",
        "series": "seriestitle seriesname",
        "series_position": "seriesnumber seriesno seriesindex > volume",
        "series_end": "",
        "other_series": "",
        "genres": "genre > categories category > subjects subject",
        "publisher": "publishers publishedby",
        "year": "originalpublicationyear > publicationyear yearofpublication yearpublished pubyear"
        " > publicationdate published pubdate > date",
        "language": "languagecode lang > languages",
        "isbn": "isbn10 isbns",
        "isbn13": "ean",
        "other_isbns": "",
        "min_age": "minimumage agemin agefrom fromage",
        "max_age": "maximumage agemax ageto toage",
        # Every column about ages is read, since the strictest one wins.
        "ages": "age agerange agegroup agelevel ageband recommendedage recommendedages suggestedage targetage"
        " ageyears agecategory readerage audienceage agesuitability suitablefor",
        "interest_age": "interestages",
        "interest_level": "il interestgrade interestgrades arinterestlevel",
        "age_rating": "contentrating maturityrating maturity agerestriction agelimit",
        "audience": "targetaudience intendedaudience audiencetype audiencecodevalue audiencerange readership",
        "audience_note": "audiencenotes",
        "audience_code": "",
        "reading_age": "readingages",
        "grades": "grade gradelevel graderange",
        "reading_level": "",
        _WARNING: "",
        "tags": "tag > shelves shelf > branch",
        "description": "summary > synopsis > blurb > comments",
        "image_url": "image cover coverurl coverimage > imageurlm > imageurll > thumbnail",
        "hidden": "",
        "marc_record": "",
    },
    [["book_id", "isbn", "isbn13", "title"]],
    repeatable=("min_age", "ages", "interest_age", "interest_level", "age_rating", "audience", "reading_age", "grades"),
)
_OF_OTHER_FILES = {
    "loans or ratings": "userid readerid patronid patron patronname patronbarcode borrowerid borrower borrowername"
    " borrowernumber memberid customerid cardno cardnumber librarycard studentid pupilid loandate issuedate lenton",
    "a list of people": "dateofbirth birthdate birthyear dob email emailaddress",
    "a reader's shelf": "exclusiveshelf readstatus",
}


def other_kind(ignored: Sequence[str]) -> tuple[str, str] | None:
    """Returns what a supposed books file looks like instead, and the heading that shows it, or None."""
    found = ((kind, name) for kind, keys in _OF_OTHER_FILES.items() for name in ignored if _key(name) in keys.split())
    return next(found, None)


INTERACTIONS = Layout(
    {
        "user_id": "user readerid reader patronid patron borrowerid borrower borrowernumber memberid customerid",
        "book_id": f"{_BOOK_IDS} book item > asin",
        "isbn": _ISBNS,
        "rating": "bookrating myrating userrating starrating stars > score",
        "kind": "event eventtype action",
        "timestamp": "datetime > date > ratedat dateread readat loandate checkoutdate issuedate > time createdat",
    },
    [["user_id"], ["book_id", "isbn"]],
)
GRAPH = Layout(
    {"head": "subject source", "relation": "predicate", "tail": "object target"}, [["head"], ["relation"], ["tail"]]
)
SHELF = Layout(
    {
        "title": "",
        "authors": "author authortext",
        "isbn": "isbnuid isbn10",
        "isbn13": "",
        "rating": "myrating starrating",
        "status": "exclusiveshelf readstatus > shelf",
        "read_on": "dateread lastdateread finishdate",
        "added_on": "dateadded shelfdate",
    },
    [["title"], ["authors"], ["status"]],
)
