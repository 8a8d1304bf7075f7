"""ISBNs in all their spellings."""

import re

from stdnum import isbn


def valid_isbn(text: str) -> str | None:
    """Without its hyphens and spaces, or None if it is no ISBN."""
    # Not isbn.compact, which would turn any nine digits into an ISBN.
    compact = re.sub(r"^ISBN(-1[03])?:?|[\s\u2010-\u2015-]", "", text.upper())
    return compact if re.fullmatch(r"[0-9]{9}[0-9X]|[0-9]{13}", compact) and isbn.is_valid(compact) else None


def core(compact: str) -> str:
    """What a valid ISBN's two lengths have in common."""
    return compact[:-1] if len(compact) == 13 else "978" + compact[:-1]
