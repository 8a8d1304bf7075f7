"""Records whether there is a catalogue, and which patrons are anonymous. Mends two kinds of bad row."""

import re

import sqlalchemy as sa
from alembic import op
from stdnum import isbn

revision = "0002"
down_revision = "0001"

_DESCRIBED, _MENTIONED = 0, 1
_YEAR_1000 = -30_610_224_000 * 10**6


def upgrade() -> None:
    op.add_column("state", sa.Column("has_catalogue", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.create_table("anonymous_patrons", sa.Column("user_id", sa.Text(), primary_key=True))
    _find_catalogue()
    _index_mentioned_isbns()
    # A time this early stood for no time at all, and could not be written out again.
    for column in ("happened_at", "rated_at"):
        op.execute(f"UPDATE interactions SET {column} = NULL WHERE {column} < {_YEAR_1000}")


def _find_catalogue() -> None:
    """A few edited books in a library that began with bare ids are no catalogue, though they used to count as one."""
    query = f"SELECT status = {_MENTIONED}, COUNT(*), MIN(added_at) FROM books GROUP BY 1"
    groups = {bool(is_bare): (count, first) for is_bare, count, first in op.get_bind().exec_driver_sql(query)}
    (described, first_described), (bare, first_bare) = (groups.get(is_bare, (0, 0)) for is_bare in (False, True))
    if described and not (first_bare <= first_described and 4 * described < bare):
        op.execute("UPDATE state SET has_catalogue = TRUE")


def _index_mentioned_isbns() -> None:
    """So that loans kept under an ISBN can join the book that has it."""
    connection, rows = op.get_bind(), []
    for key, book_id in connection.exec_driver_sql(f"SELECT key, book_id FROM books WHERE status = {_MENTIONED}"):
        compact = re.sub(r"^ISBN(-1[03])?:?|[\s\u2010-\u2015-]", "", book_id.upper())
        if re.fullmatch(r"[0-9]{9}[0-9X]|[0-9]{13}", compact) and isbn.is_valid(compact):
            rows.append({"core": isbn.to_isbn13(compact)[:-1], "book": key})
    if rows:
        connection.execute(sa.text("INSERT INTO isbns (core, book) VALUES (:core, :book)"), rows)
