"""Validates and compares ISBNs, however they are written."""

import re

from stdnum import isbn


def valid_isbn(text: str) -> str | None:
    """Returns the ISBN without hyphens and spaces, or None if the text is not a valid ISBN."""
    # Not isbn.compact, which would turn any nine digits into an ISBN.
    compact = re.sub(r"^ISBN(-1[03])?:?|[\s\u2010-\u2015-]", "", text.upper())
    return compact if re.fullmatch(r"[0-9]{9}[0-9X]|[0-9]{13}", compact) and isbn.is_valid(compact) else None


def core(compact: str) -> str:
    """Returns the first 12 digits of a valid ISBN's 13-digit form, so that its ISBN-10 and ISBN-13 compare equal."""
    return compact[:-1] if len(compact) == 13 else "978" + compact[:-1]
