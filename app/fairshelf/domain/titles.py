"""Tells from titles and authors which books are editions of one work, and which may be sets of other books."""

import re

from fairshelf.domain.people import author_keys
from fairshelf.domain.records import Book
from fairshelf.domain.series import series_key
from fairshelf.domain.text import language_code, title_words, words

_BRACKETS = re.compile(r"\((?:[^()]|\([^()]*\))*\)|\[[^\[\]]*\]")
# These tell books apart even in brackets, where a number otherwise belongs to a series or an edition.
_TELLING = re.compile(
    r"(?i)\b(?:grades?|level|year|part|ages?|stage|set) [\w-]+|(?<=\()(?:(?:vol\.?|volume|book) )?\d{1,3}(?=\))"
)
_SUBTITLE = re.compile(
    r"(?i)(?: ?[:;] | - |, (?=or\b))(?:(?:an?|the)? ?(?:[\w'.&-]+ ){0,4}(?:novel|memoir|mystery|thriller|edition)"
    r"|a novel of [^:]*|or,? [^:]*|roman|r[eé]cit|novela|large print|unabridged|abridged)[ /.]*$"
    r"|(?<=\w\w)(?<!\bthe) (?:board book|large print|\w+ anniversary edition)$"
)
_MAY_HAVE_SUBTITLE = re.compile(r"[:;,]| - |(?:ook|int|ion)$")
"""A quick test, which spares most titles the slow one."""
_ADAPTATION = re.compile(
    r"(?i)graphic|manga|\babridged|adapt|retold|pop-up|board book|colou?ring|audio|recording|readers?\b"
)
_BOOK_NUMBER = re.compile(r" book \d+$")
_GENERIC = re.compile(
    r"(selected|collected|complete|new)?(poems|poetry|works|stories|shortstories|essays|plays|letters|oeuvres)"
)
_SET = re.compile(
    r"(?i)\b(?:box(?:ed)? ?set|box:|omnibus|collection|trilogy|quartet|complete|bundle|treasury|ultimate|annotated)\b|"
    r"\w / \w"
)


def work_title(title: str) -> str:
    """Returns a title's words, less what differs between editions: `Hobbit, The (Penguin)` becomes `hobbit`."""
    telling = []
    if "(" in title or "[" in title:
        telling = [word for note in _BRACKETS.findall(title) for word in words(" ".join(_TELLING.findall(note)))]
        title = _BRACKETS.sub("", title).strip()
    if _MAY_HAVE_SUBTITLE.search(title):
        title = _SUBTITLE.sub("", title)
    return " ".join(title_words(title) + telling)


def edition_key(book: Book) -> int:
    """Returns a hash that the editions of a work share in this process, or zero if the book gives too little."""
    if not (book.title and (authors := author_keys(book.authors)) and (title := work_title(book.title))):
        return 0
    # The series already says what a closing `Book 3` does, and another edition may leave it out.
    return hash((title if book.series_position is None else _BOOK_NUMBER.sub("", title), authors[0]))


def are_other_volumes(one: Book, other: Book) -> bool:
    """Returns whether two books have different places in one series, and so differ even if their titles don't."""
    if one.series_position is None or other.series_position is None:
        return False
    is_one_series = series_key(one.series or "") == series_key(other.series or "")
    return is_one_series and (one.series_position, one.series_end) != (other.series_position, other.series_end)


def doubt_about(editions: list[Book]) -> str | None:
    """Returns why books with one `edition_key` should not be merged unseen, or None if nothing speaks against it."""
    titles = [book.title or "" for book in editions]
    for differences, doubt in (
        ({language_code(book.language) for book in editions if book.language}, "their languages differ"),
        ({book.min_age for book in editions} - {None}, "their ages differ"),
        ({book.hidden for book in editions}, "only some are hidden"),
        (
            {series_key(book.series) for book in editions if book.series and "#" in (book.title or "")},
            "their series differ",
        ),
        ({book.series_end for book in editions}, "only some are sets"),
        ({frozenset(_ADAPTATION.findall(title.lower())) for title in titles}, "one may be an adaptation"),
    ):
        if len(differences) > 1:
            return doubt
    return (
        "different selections share such a title"
        if _GENERIC.fullmatch(work_title(titles[0]).replace(" ", ""))
        else None
    )


def is_adaptation(book: Book) -> bool:
    return bool(_ADAPTATION.search(book.title or ""))


def may_be_set(book: Book) -> bool:
    """Returns whether the title is like that of an adaptation, or of a box set that gives no numbers."""
    title = book.title or ""
    is_unplaced = book.series_position is None or (book.series_end and _SET.search(book.series or ""))
    return "graphic novel" in title.lower() or bool(is_unplaced and _SET.search(title))


def may_contain(whole: Book, part: Book) -> bool:
    """Returns whether the title of a set names this book, or its series. The caller compares the authors."""
    title = f" {' '.join(title_words(whole.title or ''))} "
    if part.title and (own := work_title(part.title)) and f" {own} " in title:
        return True
    return bool(part.series and not is_adaptation(whole) and series_key(part.series) in title.replace(" ", ""))
