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
    r"(?i)graphic novel|\bmanga\b|\babridged|adaptation|retold|pop-up|colou?ring book|readers, level"
)
_FORMAT = re.compile(r"(?i)board book|audio|recording")
_OF_AN_EDITION = re.compile(
    r"(?i)#|edition|\bed\.|back|cover|classic|library|series|novel|myster|book|print|recording|audio|abridged|tie-in|"
    r"illustrated|collection|trilogy|saga|chronicles|penguin|puffin|vintage|signet|bantam|dover|folio|poche|newbery"
)
_BOOK_NUMBER = re.compile(r" book \d+$")
_SIGNS = re.compile(r"(?<=[A-Z+])[+#](?!\d)")
"""The signs that tell C, C++ and C# apart."""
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
    if "+" in title or "#" in title:
        title = _SIGNS.sub(lambda found: "sharp" if found[0] == "#" else "plus", title)
    if "(" in title or "[" in title:
        telling = [word for note in _BRACKETS.findall(title) for word in words(" ".join(_TELLING.findall(note)))]
        title = _BRACKETS.sub("", title).strip()
    if _MAY_HAVE_SUBTITLE.search(title):
        title = _SUBTITLE.sub("", title)
    return " ".join(title_words(title) + telling)


def edition_key(book: Book) -> int:
    """Returns a hash that the editions of a work share in this process, or zero if the book gives too little."""
    if not (book.title and (authors := author_keys(book.authors))):
        return 0
    # A cataloguer puts the author's name after a slash.
    title, slash, rest = book.title.partition(" / ")
    title = work_title(
        title if slash and any(len(word) > 3 and word in authors[0] for word in words(rest)) else book.title
    )
    # The series already says what a closing `Book 3` does, and another edition may leave it out.
    return hash((title if book.series_position is None else _BOOK_NUMBER.sub("", title), authors[0])) if title else 0


def are_other_works(one: Book, other: Book) -> bool:
    """Returns whether books with one `edition_key` differ after all, by their volumes or their notes in brackets."""
    notes = _notes(one), _notes(other)
    return are_other_volumes(one, other) or (all(notes) and notes[0] != notes[1])


def are_other_volumes(one: Book, other: Book) -> bool:
    if one.series_position is None or other.series_position is None:
        return False
    is_one_series = series_key(one.series or "") == series_key(other.series or "")
    return is_one_series and (one.series_position, one.series_end) != (other.series_position, other.series_end)


def _notes(book: Book) -> str:
    """Returns the words in a title's brackets, less any note that names a series, an imprint or a format."""
    return " ".join(
        words(" ".join(each for each in _BRACKETS.findall(book.title or "") if not _OF_AN_EDITION.search(each)))
    )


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
        (set(map(_notes, editions)) - {""}, "their notes in brackets differ"),
        (set(map(is_adaptation, editions)), "one may be an adaptation"),
        ({bool(_FORMAT.search(title)) for title in titles}, "one may be a recording or a board book"),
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
