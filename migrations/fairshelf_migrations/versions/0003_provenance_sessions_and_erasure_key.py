"""Records where a book's values came from, who is signed in to the console, and the key of the erasures."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("books", sa.Column("provenance", sa.Text()))
    op.add_column("state", sa.Column("erasure_key", sa.Text()))
    op.create_table(
        "sessions",
        sa.Column("session_id", sa.Text(), primary_key=True),
        sa.Column("expires_at", sa.BigInteger(), nullable=False),
    )
    # Nothing says who hid these books. Taking it for a person keeps them hidden.
    connection, hidden = op.get_bind(), "SELECT key, min_age, max_age FROM books WHERE hidden AND NOT withdrawn"
    for key, *ages in connection.exec_driver_sql(hidden).all():
        provenance = {"ages": {"file": [*ages, False]}, "imported": {"hidden": False, "withdrawn": False}}
        update = sa.text("UPDATE books SET provenance = :provenance WHERE key = :key")
        connection.execute(update, {"provenance": json.dumps(provenance), "key": key})
