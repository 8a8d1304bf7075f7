"""Counts the faults that arrangement mends, on goodbooks. Usage: python -m benchmarks.arrangement

The faults are judged from the data's own columns and titles, apart from the product's reading of them.
"""

import re
from collections import Counter

from benchmarks.common import DATA, books_by_reader, read, row, scratch_installation, table
from tests.support.calls import get, ids, recommended

BOOKS = {book["book_id"]: book for book in read(DATA / "goodbooks", "books").to_dicts()}
PLACES = {
    name: (book["series"], float(book["series_position"])) for name, book in BOOKS.items() if book["series_position"]
}
OPENED = {series for series, position in PLACES.values() if position == 1}


def volumes(name):
    """The places that a book holds, which are several for an omnibus."""
    if found := re.search(r"\(([^()]+?),? #(\d+)-(\d+)\)$", BOOKS[name]["title"]):
        return {(found[1], position) for position in range(int(found[2]), int(found[3]) + 1)}
    return {PLACES[name]} if name in PLACES else set()


def faults(page, history):
    had = {place for name in history for place in volumes(name)}
    begun, places = {series for series, _ in had}, [PLACES[name] for name in page if name in PLACES]
    by_author = Counter(BOOKS[name]["authors"].split("|")[0] for name in page)
    return {
        "A later volume of a series not begun": any(s in OPENED - begun and position > 1 for s, position in places),
        "Three or more of one series": max(Counter(series for series, _ in places).values(), default=0) > 2,
        "An omnibus or edition of what was had": any(volumes(name) & had for name in page),
        "Four or more by one author": max(by_author.values()) > 3,
    }


def count_faults(client):
    histories = books_by_reader(read(DATA / "goodbooks", "ratings"))
    readers, seeds = sorted(histories)[:: len(histories) // 300][:300], list(BOOKS)[:300]
    columns = []
    for arrange in (False, True):
        personal = [faults(recommended(client, user, arrange=arrange), histories[user]) for user in readers]
        similar = [faults(ids(get(client, f"/books/{name}/similar", arrange=arrange)), [name]) for name in seeds]
        columns += [personal, similar]
    table("Of 300 lists of ten", "Readers'", "Similar books", "Arranged: readers'", "Similar books")
    for fault in columns[0][0]:
        row(fault, *(sum(each[fault] for each in column) for column in columns))


if __name__ == "__main__":
    with scratch_installation() as installation:
        installation.load(DATA / "goodbooks", "ratings")
        installation.run("train")
        with installation.serve("--no-jobs") as client:
            count_faults(client)
