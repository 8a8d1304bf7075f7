"""The values of the `marc_record` column, which says what kind of thing a MARC record describes."""

BOOK, DELETED, NO_BOOK, NO_TITLE = "book", "deleted", "no book", "no title"

NOTES = {
    DELETED: "Hidden, or left out: MARC records that are marked as deleted",
    NO_BOOK: "Hidden: MARC records of films, music, maps and other things that are not books",
    NO_TITLE: "Left out: MARC records of holdings or authorities",
}
