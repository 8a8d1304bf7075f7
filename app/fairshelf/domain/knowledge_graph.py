"""Makes the knowledge graph from the catalogue and any imported triples."""

import math
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b

import numpy as np

from fairshelf.domain.people import author_keys, person_key
from fairshelf.domain.records import Book
from fairshelf.domain.series import series_key, volumes_of
from fairshelf.domain.text import fold, language_code, words
from fairshelf_model.library import Contents, KnowledgeGraph

BOOK_PREFIX = "book:"

Link = tuple[str, str]
"""A relation, and the name of the entity that it leads to."""

_IMPORTED = "imported:"
_AGE_BANDS = (3, 6, 9, 12, 15, 18)
_LAST_DISTINCT_VOLUME = 6


def catalogue_links(book: Book, normalised_names: bool = True) -> Iterator[Link]:
    """Yields the book's links. A bundle of format 1 knows people and series only as they are spelt."""
    if normalised_names:
        facts = [("author", key) for key in author_keys(book.authors)]
        facts += [("illustrator", person_key(name)) for name in book.illustrators]
        facts += [("series", series_key(volume.series)) for volume in volumes_of(book)]
    else:
        facts = [*(("author", name) for name in book.authors), ("series", book.series or "")]
    facts += [
        *(("genre", genre) for genre in book.genres),
        ("publisher", book.publisher or ""),
        ("language", language_code(book.language) if book.language else ""),
    ]
    if book.min_age is not None:
        facts.append(("age", str(sum(book.min_age >= band for band in _AGE_BANDS))))
    if book.year is not None:
        facts.append(("decade", str(book.year // 10)))
    return ((relation, f"{relation}:{fold(name)}") for relation, name in facts if name)


def trait_links(book: Book) -> Iterator[Link]:
    """Yields links that help predict a book's rating but not who will like it. Sequels and box sets rate high."""
    facts = [("word", word) for word in words(book.title or "")]
    if authors := author_keys(book.authors):
        facts += [("lead", authors[0]), ("credits", str(min(len(book.authors), 4)))]
    if book.series_end:
        facts.append(("volume", "several"))
    elif book.series and book.series_position is not None:
        facts.append(("volume", str(min(math.ceil(book.series_position), _LAST_DISTINCT_VOLUME))))
    else:
        facts.append(("volume", "unnumbered" if book.series else "alone"))
    return ((relation, f"{relation}:{name}") for relation, name in facts)


def entity_key(name: str) -> int:
    return int.from_bytes(blake2b(name.encode(), digest_size=8).digest(), signed=True)


def links_of(books: Sequence[Book], book_count: int, normalised_names: bool = True) -> KnowledgeGraph:
    """Builds a graph of the catalogue links of just these books, out of `book_count` in all."""
    builder = _Builder(book_count)
    for book in books:
        builder.add(book.key, catalogue_links(book, normalised_names))
    return builder.graph()


def contents_of(books: Sequence[Book], book_count: int) -> Contents:
    """Collects the words and series of just these books, out of `book_count` in all."""
    titles, texts = _Builder(book_count), _Builder(book_count)
    series, positions = np.zeros(len(books), np.int64), np.zeros(len(books), np.float32)
    for place, book in enumerate(books):
        title = [("word", word) for word in words(book.title or "")]
        titles.add(book.key, title)
        texts.add(book.key, [*title, *(("word", word) for word in words(" ".join((*book.authors, *book.genres))))])
        if book.series and book.series_position is not None and not book.series_end:
            series[place], positions[place] = entity_key(series_key(book.series)), book.series_position
    return Contents(titles.graph(), texts.graph(), series, positions)


def build_graphs(
    books: Sequence[Book], triples: Iterable[tuple[str, str, str]]
) -> tuple[KnowledgeGraph, KnowledgeGraph]:
    """Builds the recommender's graph and the rating model's graph, which also has the `trait_links`."""
    builder = _Builder(len(books))
    for book in books:
        builder.add(book.key, catalogue_links(book))
    keys = {BOOK_PREFIX + book.book_id: book.work for book in books}
    for head, relation, tail in triples:
        # A triple between two books links both to one entity, named after its tail.
        entity = _IMPORTED + (head if head not in keys else tail)
        for end in (head, tail):
            if end in keys:
                builder.add(keys[end], [(_IMPORTED + relation, entity)])
    graph = builder.graph()
    for book in books:
        builder.add(book.key, trait_links(book))
    return graph, builder.graph()


class _Builder:
    def __init__(self, book_count: int) -> None:
        self._book_count = book_count
        self._entities: dict[str, int] = {}
        self._relations: dict[str, int] = {}
        self._cells: list[int] = []

    def add(self, book: int, links: Iterable[Link]) -> None:
        entities, relations = self._entities, self._relations
        for relation, name in links:
            self._cells += (
                book,
                entities.setdefault(name, len(entities)),
                relations.setdefault(relation, len(relations)),
            )

    def graph(self) -> KnowledgeGraph:
        books, entities, relations = np.array(self._cells, np.int64).reshape(-1, 3).T
        keys, rows = np.unique(np.array([entity_key(name) for name in self._entities], np.int64), return_inverse=True)
        _, firsts = np.unique(books * len(keys) + rows[entities], return_index=True)
        links = np.stack([books, rows[entities], relations])[:, firsts].astype(np.int32, order="C")
        imported = np.zeros(len(keys), bool)
        imported[rows] = [name.startswith(_IMPORTED) for name in self._entities]
        return KnowledgeGraph(self._book_count, links[0], links[1], links[2], keys, imported)
