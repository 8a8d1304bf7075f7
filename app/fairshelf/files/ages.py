"""Ages as people write them."""

import re

from fairshelf.text import fold

Ages = tuple[int, int | None]

_KINDERGARTEN_AGE = 5
_ADULT = 18
_NAMED_GRADES = {"pre-k": "-1", "prek": "-1", "preschool": "-2", "kindergarten": "0", "k": "0"}
_NUMBER = (
    r"(?P<{0}>\d{{1,3}}(?:[.,]\d)?|birth|baby|newborn|kindergarten|preschool|pre-?k|k)(?:st|nd|rd|th)?"
    r" ?(?P<{0}_unit>months?|mos?|years?|yrs?|y)?(?: old)?"
)
_RANGE = re.compile(
    rf"(?:(?P<opening>from|over|up to|under) )?(?:age )?{_NUMBER.format('low')}"
    rf"(?: ?(?:-+|to|through) ?{_NUMBER.format('high')})?"
    r" ?(?P<open>\+|plus|-? ?(?:(?:and|&|or) )?(?:up|over|older|above|adults?))? ?(?:years?|yrs?)?"
)
_LABEL = re.compile(
    r"(?:^|\.)\s*(?:(?:reading|interest|for) )?(?P<label>ages?|grades?)(?: level| range| group)?\b[: ]*"
)


def read_ages(text: str, grades: bool = False) -> Ages | None:
    """None unless the whole of it is understood. A lone age has no upper end; a lone grade is its two ages."""
    text = re.sub("[\u2010-\u2015]", "-", fold(text)).strip(" .")
    if text in ("adult", "adults", "adults only"):
        return _ADULT, None
    if text == "all ages":
        return 0, None
    if labelled := _LABEL.search(text):
        text, grades = text[labelled.end() :], labelled["label"].startswith("grade")
    elif re.search(r" grades?$", text):
        text, grades = text.rpartition(" ")[0], True
    if not (found := _RANGE.fullmatch(text)):
        return None
    low = _years(found["low"], found["low_unit"] or found["high_unit"], grades)
    high = (
        _years(found["high"], found["high_unit"], grades)
        if found["high"]
        else low
        if grades and not found["open"]
        else None
    )
    if low is None or (found["high"] and high is None):
        return None
    if found["opening"] in ("up to", "under"):
        low, high = 0, low - (found["opening"] == "under")
    if high is not None and grades:
        high += 1
    high = None if found["open"] else high
    return (low, high) if 0 <= low <= (_ADULT + 7) and low <= (150 if high is None else high) <= 150 else None


def _years(number: str, unit: str | None, grades: bool) -> int | None:
    if number in ("birth", "baby", "newborn"):
        return 0
    if number in _NAMED_GRADES:
        return int(_NAMED_GRADES[number]) + _KINDERGARTEN_AGE if grades else None
    value = float(number.replace(",", "."))
    return int(value / 12 if unit and unit.startswith("mo") else value) + _KINDERGARTEN_AGE * grades
