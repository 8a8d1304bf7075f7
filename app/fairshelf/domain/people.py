"""Reads people's names: who is meant, however the name is spelt, and what they did for the book."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal, NamedTuple

from fairshelf.domain.text import fold, words

Role = Literal["author", "illustrator", "editor", "other"]

_ROLE_WORDS: dict[Role, str] = {
    "author": r"(?:goodreads |co-?|joint )?author|aut|writer|written|text|auteur|autor|verfasser(?:in)?|creator|cre|"
    r"adapt[eo]r|adapted|adp|retold|reteller",
    "illustrator": r"illustrat(?:ors?|ed|ions?|eur|rice|orin)|illus|ill|pictures|artist|art|photograph(?:er|s)|pht",
    "editor": r"editors?|edited|eds?|edt|compiler|compiled|com|hrsg|herausgeber(?:in)?",
    "other": r"narrator|narrated|nrt|reader|read|performer|performed|prf|translat(?:ors?|ed|ion)|trans|tr|trl|"
    r"traduct(?:eur|rice|or)|traduit|trad|[uü]bersetzer(?:in)?|(?:(?:writer|author) of )?(?:foreword|afterword|"
    r"introduction|preface|added commentary|supplementary textual content)|intro|pr[eé]f(?:acier)?|aui|aft|wpr|win|"
    r"wac|wst|contributor|ctb|cover (?:artist|art|design(?:er)?)|cov|letterer|colou?rist|publisher|pbl",
}
_ROLES = {role: re.compile(rf"(?i)(?:{pattern})\.?") for role, pattern in _ROLE_WORDS.items()}
_ANY_ROLE = "|".join(_ROLE_WORDS.values())
_LABELS = rf"(?:{_ANY_ROLE})\.?(?:(?:, ?| and | & | ?/ ?)(?:{_ANY_ROLE})\.?)*"
# After a comma, a short word such as Art or Ed is a first name unless it is in lower case.
_LABEL_AFTER = re.compile(rf"(?i) *[(\[]({_LABELS})[)\]]$|(?:,| -) (?=(?-i:[a-z])|\w{{6}})({_LABELS})$")
_LABEL_BEFORE = re.compile(rf"(?i)(?:({_LABELS}) )?(?:by|par|von):? +(?=\S+ \S)")
_NOT_THE_NAME = re.compile(
    r"\(.*?\)|\[.*?\]|\b(?:(?:b|d|ca|fl)\. ?)?\d{3,4}\??(?:-[\d.?]*)?(?=[ ,.]|$)|\b(?:ph\.? ?d|m\.d)\b\.?"
)
_GENERATIONS = ("jr", "sr", "ii", "iii", "iv")
_TITLES = ("dr", "prof", "professor", "rev", "sir", "dame")
_NOBODY = ("unknown", "anonymous", "anon", "various", "variousauthors", "collectif", "na", "notapplicable")


class Credit(NamedTuple):
    name: str
    role: Role


def role_of(labels: str) -> Role | None:
    """Returns the foremost role among labels such as `author, illustrator`, or None if none is known."""
    parts = [part.strip() for part in re.split(r"[,/&]| and ", labels)]
    return next((role for role, pattern in _ROLES.items() if any(map(pattern.fullmatch, parts))), None)


def credit_of(text: str) -> Credit:
    """Takes a label off a name, as in `Tom Reed (Narrator)` or `Illustrated by Jo Kemp`."""
    if (found := _LABEL_AFTER.search(text)) and found.start():
        return Credit(text[: found.start()].rstrip(" ,"), role_of(found[1] or found[2]) or "author")
    if (found := _LABEL_BEFORE.match(text)) and (found[1] or text.lower().startswith("by")):
        return Credit(text[found.end() :], role_of(found[1] or "") or "author")
    return Credit(text, "author")


def authors_and_illustrators(texts: Iterable[str]) -> tuple[list[str], list[str]]:
    """Sorts names by their labels. Editors, or else illustrators, stand as the authors of a book that has none."""
    names: dict[Role, list[str]] = {role: [] for role in _ROLES}
    for name, role in map(credit_of, texts):
        names[role].append(name)
    return names["author"] or names["editor"] or names["illustrator"], names["illustrator"]


@lru_cache(2**16)
def person_key(name: str) -> str:
    """Returns the same text for `J.K. Rowling`, `JK Rowling`, `Rowling J. K.` and `Rowling, J. K., 1965-`."""
    parts = [each for part in _NOT_THE_NAME.sub("", fold(name)).split(",") if (each := words(part))]
    generation = [word for part in parts for word in part[-1:] if word in _GENERATIONS]
    parts = [each for part in parts if (each := part[:-1] if part[-1] in _GENERATIONS else part)]
    if len(parts) > 1:
        ordered = parts[1] + parts[0]
    elif parts and len(parts[0]) > 1 and all(len(word) == 1 and word.isascii() for word in parts[0][1:]):
        ordered = parts[0][1:] + parts[0][:1] if len(parts[0][0]) > 1 else parts[0]
    else:
        ordered = parts[0] if parts else []
    ordered = ordered[1:] if len(ordered) > 2 and ordered[0] in _TITLES else ordered
    # A number may be all that tells two bodies apart, so a name with no comma keeps its digits.
    return "".join(
        ordered + generation + ([] if "," in name else re.findall(r"(?<![\d(-])\d{3,}(?![\d)-])", name))
    ) or fold(name)


def credited_keys(authors: Iterable[str]) -> list[str]:
    """Returns a key for each name that is credited as an author, even one such as `Anonymous`."""
    return list(map(person_key, authors_and_illustrators(authors)[0]))


@lru_cache(2**16)
def author_keys(authors: tuple[str, ...]) -> tuple[str, ...]:
    """Returns a key for each of a book's authors, leaving out other roles and names such as `Anonymous`."""
    return tuple(dict.fromkeys(key for key in credited_keys(authors) if key not in _NOBODY))
