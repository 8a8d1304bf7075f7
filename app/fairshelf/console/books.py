"""The search page, and a book's page with its forms."""

from urllib.parse import quote

import numpy as np
from starlette.responses import Response

from fairshelf.console.site import Visit, route
from fairshelf.domain.people import person_key
from fairshelf.domain.provenance import Fields, corrected_fields
from fairshelf.domain.records import LIST_FIELDS, Book, BookFields, Id, Record
from fairshelf.domain.series import series_key
from fairshelf.domain.text import label
from fairshelf.imports.cells import split_list
from fairshelf.operations import books
from fairshelf.serving import ratings
from fairshelf.serving.lists import lists
from fairshelf.serving.lists.filters import ListOptions
from fairshelf.serving.lists.lists import NOBODY
from fairshelf.serving.state.view import View
from fairshelf_model.arrays import Ints

_NEIGHBOURS_SHOWN = 5


class _Chosen(Record):
    book_id: Id


def search(visit: Visit) -> Response:
    view = visit.service.live.view
    hidden = [view.catalogue.books[row] for row in np.flatnonzero(view.catalogue.facts["hidden"])[:50].tolist()]
    answer = lists.search(view, None, NOBODY, ListOptions(q=visit.query.get("q"), n=24, arrange=False)).page()
    return visit.render("books", answer=answer, hidden=hidden)


def book(visit: Visit) -> Response:
    view = visit.service.live.view
    chosen = view.catalogue.books[view.catalogue.row_of(visit.query.get("id", ""))]
    return visit.render(
        "book",
        book=chosen,
        corrected=corrected_fields(chosen),
        editions=view.catalogue.editions_of(chosen.work),
        neighbours=_neighbours(view, chosen),
        rating=ratings.book_rating(view, chosen.key) if view.loaded else None,
        similar=lists.similar(view, chosen.book_id, None, NOBODY, ListOptions(n=6)).page() if view.loaded else None,
    )


def change(visit: Visit) -> Response:
    """Handles the forms on a book's page: merge, split, withdraw corrections, or correct fields."""
    book_id, action = _Chosen(book_id=visit.field("id")).book_id, visit.field("action")
    if action == "merge":
        after = books.merge(visit.service, book_id, [_Chosen(book_id=visit.field("edition")).book_id])
    elif action == "split":
        after = books.split(visit.service, book_id)
    elif action == "withdraw":
        after = books.withdraw_corrections(visit.service, book_id, [])
    else:
        after = books.correct(visit.service, book_id, *_edits(visit))
    return visit.go_to(f"/book?id={quote(after['book_id'], safe='')}")


def _edits(visit: Visit) -> tuple[Fields, Fields]:
    """Returns the fields that the editor changed, and the values that the form first showed for them.

    Untouched fields are left out, because they may be out of date by now.
    """
    names = BookFields.model_fields.keys() & visit.form.keys()
    shown = {name: visit.field(f"was_{name}") for name in names if f"was_{name}" in visit.form}
    # A browser changes line breaks, and drops them from a single-line input.
    changed = {
        name: visit.field(name)
        for name in names
        if name not in shown or _without_line_breaks(visit.field(name)) != _without_line_breaks(shown[name])
    }
    return _parsed(changed), _parsed({name: text for name, text in shown.items() if name in changed})


def _without_line_breaks(text: str) -> str:
    return "".join(text.splitlines())


def _parsed(texts: dict[str, str]) -> Fields:
    given = {
        name: split_list(text, bars_only=True) if name in LIST_FIELDS else text.replace("\r\n", "\n") or None
        for name, text in texts.items()
    }
    fields = BookFields.model_validate(given).model_dump(exclude_unset=True)
    return {name: tuple(value) if name in LIST_FIELDS else value for name, value in fields.items()}


def _neighbours(view: View, chosen: Book) -> list[tuple[str, int, list[Book]]]:
    """Returns, for the book's series and each author and genre, how many other works share it and the most read."""
    catalogue = view.catalogue
    groups: list[tuple[str, Ints]] = [
        (name, np.flatnonzero(catalogue.works_with(facet, [key_of(name)])))
        for facet, names, key_of in (
            ("series", [chosen.series] if chosen.series else [], series_key),
            ("author", chosen.authors, person_key),
            ("genre", chosen.genres, label),
        )
        for name in names
    ]
    found = []
    for name, works in groups:
        rows = works[catalogue.listed[works] & (works != chosen.work)]
        if view.loaded:
            rows = rows[np.argsort(-view.scorer.log_popularity[rows])]
        if len(rows):
            found.append((name, len(rows), [catalogue.books[row] for row in rows[:_NEIGHBOURS_SHOWN].tolist()]))
    return found


ROUTES = [
    route("/books", search),
    route("/book", book),
    route("/book", change, "POST"),
]
