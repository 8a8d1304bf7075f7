"""Parses ages as people and catalogues write them. `fairshelf.domain.ages` decides between conflicting ones."""

import math
import re
from functools import lru_cache
from typing import Literal

from fairshelf.domain.ages import ADULT, DOUBTFUL, KINDERGARTEN_AGE, SILENT, Ages, strictest
from fairshelf.domain.text import fold

Numbers = Literal["ages", "grades", "onix", "unlabelled", "levels", "warnings"]
"""What an unlabelled number means in a column.

`levels` measure difficulty, and imply no age. `warnings` may be about something else, so they count only if they mark a
book for teenagers or adults.
"""

_LAST_GRADE = 12
_OLDEST_START = 25
_WORDS = {
    Ages(ADULT): "adult|adults|adults only|adult only|for adults|general adult|general trade|new adult|mature|m|"
    "mature content|mature readers|mature audiences|explicit|explicit content|erotica|erotic|x|xxx|ao|restricted|"
    "professional|scholarly|professional and scholarly|academic|college|university|college higher education|"
    "higher education|tertiary education|adult education|not for children|not suitable for children",
    Ages(17): "r|tv ma",
    Ages(16): "older teen|older teens|ot|t+|teen+|teen plus|mature teen",
    Ages(15): "ma",
    Ages(14, 16): "ks 4",
    Ages(14): "upper ya|ug|upper grades|high school|adolescent|adolescents",
    Ages(13): "t|teen|teens|teenage|teenager|teenagers|ya|young adult|young adults",
    Ages(11, 14): "middle school|junior high|ks 3",
    Ages(11): "mg+|middle grades plus",
    Ages(9, 14): "mg|middle grades",
    Ages(9, 13): "pre adolescent|preadolescent|preteen|preteens|tween|tweens",
    Ages(8, 12): "middle grade",
    Ages(7, 11): "ks 2",
    Ages(6): "everyone",
    Ages(5, 7): "ks 1",
    Ages(1, 3): "toddler|toddlers",
    Ages(5, 9): "lg|lower grades",
    Ages(3, 5): "preschool|preschool children",
    Ages(0): "all ages",
    # These take in ages that are too far apart to say anything of one child.
    SILENT: "child|children|childrens|children s|kids|juvenile|children juvenile|g|u|from customers",
}
_MEANINGS = {word: ages for ages, words in _WORDS.items() for word in words.split("|")}
_RATING_MARKS = {
    "pg": 8,
    "nc": ADULT,
    "e": 0,
    "tv": 7,
    "pegi": 12,
    "fsk": 12,
    "m": 15,
    "r": 13,
    "mature": 15,
    "everyone": 0,
    "adult": 16,
    "adults": 16,
}
"""The lowest age that a number can give each rating mark, as in `Mature 17+`. Numbers only raise other words' ages."""
# ONIX code list 28. Its other codes name kinds of schooling, which start at different ages in different countries.
_ONIX_AUDIENCES = {2: SILENT, 3: Ages(13), 4: SILENT} | dict.fromkeys((1, 5, 6, 8), Ages(ADULT))
_NAMED_GRADES = {"pre-k": -1, "prek": -1, "preschool": -2, "pres": -2, "kindergarten": 0, "k": 0}

_NUMBER = (
    r"(?P<{0}>\d{{1,3}}(?:[.,]\d)?|birth|baby|newborn|kindergarten|preschool|pres|pre-?k|k)(?:st|nd|rd|th|s)?"
    r" ?(?P<{0}_unit>months?|mos?|years?|yrs?|y|jahren?|ans)?(?: old)?"
)
_RANGE = re.compile(
    r"(?:(?P<opening>from|over|>|ab|up to|under|not? (?:suitable )?(?:for )?(?:readers |children )?under) ?)?(?:age )?"
    rf"{_NUMBER.format('low')}(?: ?(?:-+|to|through) ?(?:gr )?{_NUMBER.format('high')})?"
    r" ?(?P<open>\+|plus|-? ?(?:(?:and|&|or) )?(?:up|over|older|above|adults?))?"
    r" ?(?P<unit>years?|yrs?|grades?)?(?: only)?"
)
_LABEL = re.compile(
    r"(?:(?:rated|rating|recommended|suitable|intended|for|readers|audience|interest(?: level)?)\b[: ]*)*"
    r"(?P<reading>reading )?(?:(?P<unit>ages?|aged|grades?|gr)(?: level| range| group| rating)?\b[:. ]*)?"
)
_DIFFICULTY = re.compile(r"\b(lexile|atos|guided reading|fountas|(reading|book) level|ar|rl)\b|^[a-z]{0,2}\d+l$")
_BREAKS = re.compile(r"(?<!\bgr)(?:(?<!\d)[.,]|[.,](?!\d))|[;|()\[\]\n/]")
_WARNING = re.compile(r"\d|\b(no|not|adult|matur|teen|explicit|sex|violen|graphic|content|parent|caution|warn|unsuit)")
_AMAZON = re.compile(r"([^.]+)\.\s*(ages: .*)")


@lru_cache(4096)
def read_ages(text: str, numbers: Numbers = "ages") -> tuple[Ages, Ages]:
    """Returns the ages that a book suits and the ages that can read it. Text not understood makes them doubtful."""
    text = re.sub("[\u2010-\u2015]", "-", "\n".join(map(fold, re.sub(" ?(1/2|\u00bd)", ".5", text).splitlines())))
    # A shop's page may put an advertisement before its label.
    if (shop := _AMAZON.fullmatch(text)) and not _WARNING.search(shop[1]) and _words(shop[1]) not in _MEANINGS:
        text = shop[2]
    suitability, difficulty = list[Ages](), list[Ages]()
    for part in filter(None, (part.strip(" :") for part in _BREAKS.split(text))):
        label = _LABEL.match(part)
        assert label
        rest, unit = part[label.end() :], label["unit"] or ""
        own: Numbers = "grades" if unit.startswith("gr") else "ages" if unit else numbers
        if _DIFFICULTY.search(part):
            continue
        if (ages := _range(rest, own)) is not None:
            is_difficulty = label["reading"] or "grade level" in label[0] or numbers == "levels"
            (difficulty if is_difficulty else suitability).append(ages)
        elif numbers not in ("levels", "grades") or len(rest) > 1:
            # In these columns a lone letter is a guided reading level.
            suitability.append(_named(rest))
    if numbers in ("levels", "warnings"):
        # Such a cell is heeded only if it plainly marks the book as older.
        return strictest(ages for ages in suitability if (ages.min_age or 0) > _LAST_GRADE), SILENT
    return strictest(suitability), strictest(difficulty)


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W\d]+\+?|\d+", text))


def _named(text: str) -> Ages:
    """Parses a named audience or rating, such as `Young Adult`, `M for Mature`, `MA15+` or `PG-13`."""
    words = _words(text)
    if words in _MEANINGS:
        return _MEANINGS[words]
    if found := re.fullmatch(r"\w\+? for (.+)", words):
        return _named(found[1])
    if (found := re.fullmatch(r"(\D+) (\d\d?)(?: only| and up| and over)?", words)) and int(found[2]) <= _OLDEST_START:
        least = _RATING_MARKS.get(found[1], _MEANINGS.get(found[1], SILENT).low)
        if least is not None:
            # A number below what the mark allows contradicts it, and so the mark's own meaning holds.
            return Ages(int(found[2]) if int(found[2]) >= least else _MEANINGS.get(found[1], Ages(least)).low)
    # It isn't understood, but the book is surely for no one younger than an age or an audience that it names.
    named = [
        int(word) if word.isdigit() else _MEANINGS.get(word, SILENT).low for word in words.split() if len(word) > 1
    ]
    return Ages(max((age for age in named if age and age <= _OLDEST_START), default=None), doubtful=True)


def _range(text: str, numbers: Numbers) -> Ages | None:
    """Parses a range, or returns None. A single age has no upper bound, and a single grade spans its two ages."""
    if not (found := _RANGE.fullmatch(text)) or text in _MEANINGS:
        return None
    unit = found["unit"] or found["low_unit"] or found["high_unit"] or ""
    first = found["low"]
    if unit or first in _NAMED_GRADES:
        numbers = "grades" if unit.startswith("grade") or first in _NAMED_GRADES else "ages"
    if numbers == "onix" and text.isdigit():
        return _ONIX_AUDIENCES.get(int(text), DOUBTFUL)
    if numbers == "ages" and re.fullmatch(r"0\d", text):
        return DOUBTFUL
    is_past_school = first.isdigit() and int(first) > _LAST_GRADE
    if numbers in ("unlabelled", "grades") and re.fullmatch(r"\d+[.,][1-9]", text):
        # A grade with a fraction is a measure of difficulty.
        return SILENT
    if numbers == "unlabelled" and not (is_past_school or found["open"] == "+"):
        return DOUBTFUL
    return _ends(found, grades=numbers == "grades" and not is_past_school)


def _ends(found: re.Match[str], grades: bool) -> Ages:
    low = _years(found["low"], found["low_unit"] or found["high_unit"], grades)
    high = _years(found["high"], found["high_unit"], grades) if found["high"] else low if grades else None
    if found["opening"] in ("up to", "under"):
        # For a teenage age, this is as likely to be a ban with a word missing.
        if low > _LAST_GRADE:
            return DOUBTFUL
        low, high = 0, low - (found["opening"] == "under")
    if high is not None and grades:
        high += 1
    high = None if found["open"] else high
    return Ages(low, high) if 0 <= low <= _OLDEST_START and low <= (150 if high is None else high) <= 150 else DOUBTFUL


def _years(number: str, unit: str | None, grades: bool) -> int:
    if number in ("birth", "baby", "newborn"):
        return 0
    if number in _NAMED_GRADES:
        return _NAMED_GRADES[number] + KINDERGARTEN_AGE
    value = float(number.replace(",", "."))
    return (int(value / 12) if unit and unit.startswith("mo") else math.ceil(value)) + KINDERGARTEN_AGE * grades
