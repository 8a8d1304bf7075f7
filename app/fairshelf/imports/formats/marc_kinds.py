"""What a MARC record stands for, as its `marc_record` column says it."""

BOOK, DELETED, NO_BOOK, NO_TITLE = "book", "deleted", "no book", "no title"

NOTES = {
    DELETED: "Hidden, or left out: MARC records that are marked as deleted",
    NO_BOOK: "Hidden: MARC records of films, music, maps and other things that are not books",
    NO_TITLE: "Left out: MARC records of holdings or authorities",
}
