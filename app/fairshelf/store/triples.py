"""Imported knowledge-graph triples."""

from collections.abc import Sequence

import sqlalchemy as sa

from fairshelf.store import sql
from fairshelf.store.schema import triples
from fairshelf.store.state import next_change

Triple = tuple[str, str, str]
_COLUMNS = ("head", "relation", "tail")


def add(connection: sa.Connection, rows: Sequence[Triple]) -> int:
    """Stores the triples, and returns how many were new."""
    added = sql.upsert(connection, triples, _COLUMNS, sql.keeping, rows)
    if added:
        next_change(connection)
    return added


def read_all(connection: sa.Connection) -> list[Triple]:
    """Returns all triples, sorted in Python because database collations differ and training must be repeatable."""
    return sorted(
        (head, relation, tail) for head, relation, tail in connection.execute(sa.select(*triples.c[_COLUMNS]))
    )
