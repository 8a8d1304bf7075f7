"""Comparing text as people mean it."""

import re
import unicodedata
from functools import lru_cache

_IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff"
WORD = f"[{_IDEOGRAPHS}]|[^ !-/:-@\\[-`{{-~\u00a1-\u00bf\u2000-\u206f\u3000-\u3003{_IDEOGRAPHS}]+"
"""A run of anything but spaces and punctuation; scripts written without spaces go by character."""

_ACCENTS = re.compile("[\u0300-\u036f]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe", "\u0131": "i", "\u2019": "'"})
_WORD = re.compile(WORD)


def fold(text: str) -> str:
    """Without case, accents or repeated spaces."""
    if text.isascii():
        return " ".join(text.lower().split())
    return " ".join(_ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold().translate(_PLAIN_LETTERS).split())


def words(text: str) -> list[str]:
    return _WORD.findall(fold(text))


@lru_cache(4096)
def label(text: str) -> str:
    """A name as filters compare it: `J.K. Rowling` is `j k rowling`, and `Science-Fiction` is `science fiction`."""
    return " ".join(words(text)) or fold(text)


@lru_cache(1024)
def language_code(language: str) -> str:
    """`eng`, `en-US` and `EN` are all `en`."""
    from langcodes import Language, tag_is_valid

    return (tag_is_valid(language) and Language.get(language).language) or fold(language)
