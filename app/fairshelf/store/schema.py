"""The tables. Times are microseconds since 1970, in UTC.

Books and readers have dense keys from zero, never reused, which are also their rows in every array.
Their rows are never deleted, and carry the number of the change that last touched them: a server
follows the store by asking for the rows changed since the number that it has.
"""

import sqlalchemy as sa

metadata = sa.MetaData(
    naming_convention={"ix": "%(table_name)s_by_%(column_0_name)s", "uq": "%(table_name)s_%(column_0_name)s"}
)

state = sa.Table(
    "state",
    metadata,
    sa.Column("key", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("change", sa.BigInteger, nullable=False),
    sa.Column("active_model", sa.Text),
    sa.Column("previous_model", sa.Text),
    sa.Column("last_interaction_at", sa.BigInteger),
    sa.Column("has_catalogue", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("erasure_key", sa.Text),
)

books = sa.Table(
    "books",
    metadata,
    sa.Column("key", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("book_id", sa.Text, nullable=False, unique=True),
    sa.Column("status", sa.SmallInteger, nullable=False),
    sa.Column("work", sa.Integer, nullable=False, index=True),
    sa.Column("added_at", sa.BigInteger, nullable=False),
    sa.Column("title", sa.Text),
    sa.Column("authors", sa.Text),
    sa.Column("series", sa.Text),
    sa.Column("series_position", sa.Double),
    sa.Column("genres", sa.Text),
    sa.Column("publisher", sa.Text),
    sa.Column("year", sa.Integer),
    sa.Column("language", sa.Text),
    sa.Column("isbn", sa.Text),
    sa.Column("other_isbns", sa.Text),
    sa.Column("min_age", sa.SmallInteger),
    sa.Column("max_age", sa.SmallInteger),
    sa.Column("tags", sa.Text),
    sa.Column("description", sa.Text),
    sa.Column("image_url", sa.Text),
    sa.Column("hidden", sa.Boolean, nullable=False),
    sa.Column("withdrawn", sa.Boolean, nullable=False),
    sa.Column("change", sa.BigInteger, nullable=False, index=True),
    sa.Column("provenance", sa.Text),
    sa.Column("illustrators", sa.Text),
    sa.Column("series_end", sa.Double),
    sa.Column("other_series", sa.Text),
)

bulk_merges = sa.Table(
    "bulk_merges",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("book", sa.Integer, sa.ForeignKey("books.key"), primary_key=True),
    sa.Column("work_before", sa.Integer, nullable=False),
    sa.Column("work_after", sa.Integer, nullable=False),
)

isbns = sa.Table(
    "isbns",
    metadata,
    sa.Column("core", sa.Text, primary_key=True),
    sa.Column("book", sa.Integer, sa.ForeignKey("books.key"), primary_key=True, index=True),
    sqlite_with_rowid=False,
)

readers = sa.Table(
    "readers",
    metadata,
    sa.Column("key", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("user_id", sa.Text, unique=True),
    sa.Column("profile", sa.Text),
    sa.Column("change", sa.BigInteger, nullable=False, index=True),
)

erasures = sa.Table(
    "erasures",
    metadata,
    sa.Column("digest", sa.Text, primary_key=True),
    sa.Column("erased_at", sa.BigInteger, nullable=False),
)

interactions = sa.Table(
    "interactions",
    metadata,
    sa.Column("reader", sa.Integer, sa.ForeignKey("readers.key"), primary_key=True),
    sa.Column("book", sa.Integer, sa.ForeignKey("books.key"), primary_key=True),
    sa.Column("kind", sa.SmallInteger, nullable=False),
    sa.Column("happened_at", sa.BigInteger),
    sa.Column("rating", sa.Double),
    sa.Column("rated_at", sa.BigInteger),
    sa.Column("arrived_at", sa.BigInteger, nullable=False),
    sa.Column("from_file", sa.Boolean, nullable=False),
    sqlite_with_rowid=False,
)

anonymous_loans = sa.Table(
    "anonymous_loans",
    metadata,
    sa.Column("book", sa.Integer, sa.ForeignKey("books.key"), primary_key=True),
    sa.Column("happened_at", sa.BigInteger, primary_key=True),
    sa.Column("loans", sa.Integer, nullable=False),
    sqlite_with_rowid=False,
)

anonymous_patrons = sa.Table("anonymous_patrons", metadata, sa.Column("user_id", sa.Text, primary_key=True))

triples = sa.Table(
    "triples",
    metadata,
    sa.Column("head", sa.Text, primary_key=True),
    sa.Column("relation", sa.Text, primary_key=True),
    sa.Column("tail", sa.Text, primary_key=True),
    sqlite_with_rowid=False,
)

models = sa.Table(
    "models",
    metadata,
    sa.Column("version", sa.Text, primary_key=True),
    sa.Column("created_at", sa.BigInteger, nullable=False),
    sa.Column("change", sa.BigInteger, nullable=False),
    sa.Column("checksum", sa.Text, nullable=False),
    sa.Column("config", sa.JSON, nullable=False),
    sa.Column("metrics", sa.JSON),
    sa.Column("rejection", sa.Text),
)

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("job_id", sa.Text, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("options", sa.JSON, nullable=False),
    sa.Column("status", sa.Text, nullable=False, index=True),
    sa.Column("progress", sa.Double, nullable=False),
    sa.Column("stage", sa.Text),
    sa.Column("error", sa.Text),
    sa.Column("model_version", sa.Text),
    sa.Column("result", sa.JSON),
    sa.Column("created_at", sa.BigInteger, nullable=False),
    sa.Column("started_at", sa.BigInteger),
    sa.Column("alive_at", sa.BigInteger),
    sa.Column("finished_at", sa.BigInteger),
)

uploads = sa.Table(
    "uploads",
    metadata,
    sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.job_id"), primary_key=True),
    sa.Column("content", sa.LargeBinary, nullable=False),
)

sessions = sa.Table(
    "sessions",
    metadata,
    sa.Column("session_id", sa.Text, primary_key=True),
    sa.Column("expires_at", sa.BigInteger, nullable=False),
)
