"""Imports knowledge-graph triples."""

from typing import Annotated

import polars as pl
import sqlalchemy as sa
from pydantic import Field

from fairshelf.common.errors import InvalidError
from fairshelf.domain.knowledge_graph import BOOK_PREFIX
from fairshelf.domain.records import Line
from fairshelf.imports import headings
from fairshelf.imports.checks import accepted, check_values
from fairshelf.imports.chunks import ChunkWriter, Observer
from fairshelf.imports.options import ImportOptions
from fairshelf.imports.summary import Summary
from fairshelf.imports.table import Table
from fairshelf.store import books, triples
from fairshelf.store.database import Database

_COLUMNS = ["head", "relation", "tail"]
_TRIPLES_IN_CHUNK = 25_000
# Three of these must fit in one entry of a PostgreSQL index.
_Term = Annotated[Line, Field(max_length=220)]


def import_graph(database: Database, content: bytes, options: ImportOptions, observer: Observer) -> Summary:
    summary = Summary(dry_run=options.dry_run)
    writer = ChunkWriter(database, summary, observer)
    table = Table(content, headings.GRAPH, options, summary)
    frame = table.whole()
    for column in _COLUMNS:
        check_values(frame, column, _Term, summary)
    table.settle_refusals()
    frame = accepted(frame, summary)

    ends = pl.concat([frame["head"], frame["tail"]]).unique()
    named = ends.filter(ends.str.starts_with(BOOK_PREFIX)).str.strip_prefix(BOOK_PREFIX).to_list()
    with database.read() as connection:
        known = books.by_id(connection, named)
    if not known:
        raise InvalidError(f"No triple touches a known book. Write one as {BOOK_PREFIX}ID, and import books first.")
    summary.notes.append(f"The triples touch {len(known):,} books.")
    if len(known) < len(named):
        summary.notes.append(f"{len(named) - len(known):,} more books that they name are not in the store.")

    writer.write(frame.select(_COLUMNS).sort(_COLUMNS), _TRIPLES_IN_CHUNK, _store)
    return summary


def _store(connection: sa.Connection, chunk: pl.DataFrame) -> books.Outcome:
    added = triples.add(connection, chunk.rows())
    return books.Outcome(added, 0, len(chunk) - added)
