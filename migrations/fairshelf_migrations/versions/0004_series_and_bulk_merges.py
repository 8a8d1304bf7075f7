"""Adds illustrators, omnibuses and further series to books, and a record by which a bulk merge can be undone."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("books", sa.Column("illustrators", sa.Text()))
    op.add_column("books", sa.Column("series_end", sa.Double()))
    op.add_column("books", sa.Column("other_series", sa.Text()))
    op.create_table(
        "bulk_merges",
        sa.Column("number", sa.Integer(), primary_key=True),
        sa.Column("book", sa.Integer(), sa.ForeignKey("books.key"), primary_key=True),
        sa.Column("work_before", sa.Integer(), nullable=False),
        sa.Column("work_after", sa.Integer(), nullable=False),
    )
