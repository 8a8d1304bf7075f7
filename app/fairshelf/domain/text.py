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
_ARTICLES = frozenset(("the", "a", "an", "le", "la", "les", "der", "das", "el", "los", "las"))


def fold(text: str) -> str:
    """Returns the text in lower case, without accents or repeated spaces."""
    if text.isascii():
        return " ".join(text.lower().split())
    return " ".join(_ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold().translate(_PLAIN_LETTERS).split())


def words(text: str) -> list[str]:
    return _WORD.findall(fold(text))


def title_words(text: str) -> list[str]:
    """Returns the words less any opening article and any `and`, which cataloguers move, drop or write as `&`."""
    found = [word for word in words(text.replace("'", "").replace("\u2019", "")) if word != "and"]
    if len(found) > 1 and found[0] in _ARTICLES:
        return found[1:]
    return found[:-1] if text.lower().endswith(", the") else found


@lru_cache(4096)
def label(text: str) -> str:
    """Normalises a name for filters: `Sci-Fi` becomes `sci fi`."""
    return " ".join(words(text)) or fold(text)


@lru_cache(1024)
def language_code(language: str) -> str:
    """Normalises a language's tag or name, so that `ger`, `de-CH`, `German` and `Deutsch` all become `de`."""
    from langcodes import Language, tag_is_valid

    try:
        return (Language.get(language) if tag_is_valid(language) else Language.find(language)).language or fold(
            language
        )
    except LookupError:
        return fold(language)
