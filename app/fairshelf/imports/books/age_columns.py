"""Reads the age columns of a books file into statements of each book's ages, by source."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from fairshelf.common.errors import InvalidError, quoted
from fairshelf.domain.ages import DOUBTFUL, SILENT, Ages, Source, strictest
from fairshelf.domain.text import label
from fairshelf.imports.books.age_text import Numbers, read_ages
from fairshelf.imports.headings import field_of

_SUITABILITY: dict[str, Numbers] = {
    "min_age": "ages",
    "ages": "ages",
    "interest_age": "ages",
    "interest_level": "grades",
    "age_rating": "ages",
    "audience": "onix",
    "audience_note": "unlabelled",
    "audience_code": "onix",
    "reading_level": "levels",
    "age_warning": "warnings",
}
_DIFFICULTY: dict[str, Numbers] = {"reading_age": "ages", "grades": "grades"}
AGE_COLUMNS = (*_SUITABILITY, "max_age", *_DIFFICULTY)


class AgeReader:
    """Reads the age columns of each row, and collects in `unread` the text that it could not understand."""

    def __init__(self, columns: Collection[str], age_by: Sequence[str]) -> None:
        self._columns = [column for name in AGE_COLUMNS for column in columns if field_of(column) == name]
        fields = set(map(field_of, columns))
        self._rules = [(pair, label(pair.rpartition("=")[0]), _rule_ages(pair.rpartition("=")[2])) for pair in age_by]
        self._is_marc = "marc_record" in columns
        self.is_age_list = fields <= {"book_id", "isbn", "isbn13", *AGE_COLUMNS}
        self.rules, self.has_columns = age_by, bool(self._columns)
        self.unread: list[tuple[int, str]] = []

    def read(self, line: int, row: dict[str, Any]) -> dict[Source, Ages]:
        """Removes the age columns from the row, and returns their statements by source.

        A source that is missing from the result keeps its previous statement.
        """
        texts = {name: row.pop(name) for name in self._columns}
        stated, difficulty = self._read_cells(line, texts)
        # Only a blank in a column of plain ages clears them. A word such as Juvenile says nothing, and clears nothing.
        plain = [text for column, text in texts.items() if field_of(column) in ("min_age", "max_age", "ages")]
        clears = bool(plain) and not any(plain) and not self._is_marc
        statements: dict[Source, Ages] = {}
        if self._is_marc:
            # A record that says nothing clears nothing.
            statements = {"marc": stated} if stated != SILENT else {}
        elif stated != SILENT or clears:
            # A file of only ids and ages is a list that a person made, which a fuller feed must not undo.
            statements = {"file": SILENT, "age_list": stated} if self.is_age_list else {"file": stated}
        if difficulty != SILENT or any(field_of(column) in _DIFFICULTY for column in texts):
            statements["reading_age"] = difficulty
        if (rule := self.rule_for(row)[1]) != SILENT or clears:
            statements["rule"] = rule
        return statements

    def rule_for(self, fields: dict[str, Any]) -> tuple[str, Ages]:
        """Returns the text and the ages of the first --age-by rule that matches the book's genres or tags."""
        labels = set(map(label, [*fields.get("genres", []), *fields.get("tags", [])])) if self._rules else ()
        return next(((text, ages) for text, name, ages in self._rules if name in labels), ("", SILENT))

    def completed(self, stated: Ages, before: Ages) -> Ages:
        """Takes from `before` any bound that the file has no column for. Drops an upper bound below the lower."""
        if self._columns == ["max_age"]:
            stated = stated._replace(low=before.low, doubtful=before.doubtful)
        elif self._columns == ["min_age"] and stated.high is None:
            stated = stated._replace(high=before.high)
        return _in_order(stated)

    def _read_cells(self, line: int, texts: dict[str, str | None]) -> tuple[Ages, Ages]:
        stated, difficulty = list[Ages](), list[Ages]()
        for name, text in ((field_of(column), text.rstrip("|")) for column, text in texts.items() if text):
            if name == "max_age":
                if not re.fullmatch(r"\d{1,3}([.,]0)?\+?", text) or (high := int(re.split("[.,+]", text)[0])) > 150:
                    self.unread.append((line, text))
                elif not text.endswith("+"):
                    start = stated[0] if stated else SILENT
                    stated[:1] = [_in_order(start._replace(high=high)) if start.high is None else start]
                continue
            # In a purely numeric column, a leading zero is padding and does not mark an ONIX code.
            padded = name == "min_age" and text.isdigit()
            suits, hard = read_ages(str(int(text[:9])) if padded else text[:1000], (_SUITABILITY | _DIFFICULTY)[name])
            if suits.doubtful or hard.doubtful or len(text) > 1000:
                suits = strictest([suits, DOUBTFUL]) if name in _SUITABILITY else suits
                self.unread.append((line, text))
            if name in _DIFFICULTY:
                difficulty += [suits, hard]
            else:
                stated.append(suits)
                difficulty.append(hard)
        return strictest(stated), strictest(difficulty)


def _in_order(ages: Ages) -> Ages:
    return ages._replace(high=None) if (ages.low or 0) > (ages.high or 0) and ages.high is not None else ages


def _rule_ages(text: str) -> Ages:
    if (ages := read_ages(text)[0]).min_age is None:
        raise InvalidError(f"--age-by: {quoted([text])} is not an age range, such as 4-8 or 12+.")
    return ages
