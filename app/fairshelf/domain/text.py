"""Normalises text so that comparisons ignore case, accents and punctuation."""

import re
import unicodedata
from functools import lru_cache

_IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff"
WORD = f"[{_IDEOGRAPHS}]|[^ !-/:-@\\[-`{{-~\u00a1-\u00bf\u2000-\u206f\u3000-\u3003{_IDEOGRAPHS}]+"
"""Matches a run of anything but spaces and punctuation, or one character of a script written without spaces."""

_ACCENTS = re.compile("[\u0300-\u036f]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe", "\u0131": "i", "\u2019": "'"})
_WORD = re.compile(WORD)


def fold(text: str) -> str:
    """Returns the text in lower case, without accents or repeated spaces."""
    if text.isascii():
        return " ".join(text.lower().split())
    return " ".join(_ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold().translate(_PLAIN_LETTERS).split())


def words(text: str) -> list[str]:
    return _WORD.findall(fold(text))


@lru_cache(4096)
def label(text: str) -> str:
    """Normalises a name for filters: `J.K. Rowling` becomes `j k rowling`, and `Sci-Fi` becomes `sci fi`."""
    return " ".join(words(text)) or fold(text)


@lru_cache(1024)
def language_code(language: str) -> str:
    """Normalises a language tag, so that `eng`, `en-US` and `EN` all become `en`."""
    from langcodes import Language, tag_is_valid

    return (tag_is_valid(language) and Language.get(language).language) or fold(language)
