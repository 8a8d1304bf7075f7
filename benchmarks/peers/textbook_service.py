"""The serving baseline: FastAPI, SQLAlchemy and FAISS joined the way their tutorials show.

It reads real histories and titles; its vectors are random, since only its speed is compared.
`/empty/{user_id}` does no work, and shows the most that FastAPI can answer on the machine.

`benchmarks.speed` starts it, with the folder in DATA, and any PostgreSQL database in DATABASE_URL.
"""

import csv
import gzip
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import faiss
import numpy as np
import sqlalchemy as sa
from fastapi import Depends, FastAPI, Response
from pydantic import BaseModel
from sqlalchemy.orm import Session


def read(name: str, *columns: str) -> list[tuple[str, ...]]:
    with gzip.open(Path(os.environ["DATA"]) / f"{name}.csv.gz", "rt", encoding="utf-8", newline="") as file:
        return [tuple(row[column] for column in columns) for row in csv.DictReader(file)]


schema = sa.MetaData()
books = sa.Table("books", schema, sa.Column("id", sa.Text, primary_key=True), sa.Column("title"), sa.Column("authors"))
reads = sa.Table("reads", schema, sa.Column("user_id", sa.Text), sa.Column("book_id", sa.Text))
book_rows, read_rows = read("books", "book_id", "title", "authors"), read("ratings", "user_id", "book_id")

folder = tempfile.TemporaryDirectory()
url = os.environ["DATABASE_URL"].replace("postgres://", "postgresql+psycopg://")
engine = sa.create_engine(url or f"sqlite:///{folder.name}/textbook.db")
mark = "%s" if url else "?"
with engine.begin() as connection:
    connection.exec_driver_sql("create table books (id text primary key, title text, authors text)")
    connection.exec_driver_sql("create table reads (user_id text, book_id text, primary key (user_id, book_id))")
    connection.exec_driver_sql(f"insert into books values ({mark}, {mark}, {mark})", book_rows)
    connection.exec_driver_sql(f"insert into reads values ({mark}, {mark})", read_rows)
    connection.exec_driver_sql("analyze")

random = np.random.default_rng(0)
user_vectors = {user: random.standard_normal((1, 64), dtype="f4") for user in {row[0] for row in read_rows}}
index = faiss.IndexFlatIP(64)
index.add(random.standard_normal((len(book_rows), 64), dtype="f4"))
app = FastAPI()


class Item(BaseModel):
    book_id: str
    title: str
    authors: str
    score: float


def open_session() -> Iterator[Session]:
    with Session(engine) as session:
        yield session


@app.get("/recommend/{user_id}")
def recommend(user_id: str, session: Annotated[Session, Depends(open_session)], n: int = 10) -> list[Item]:
    seen = set(session.scalars(sa.select(reads.c.book_id).where(reads.c.user_id == user_id)))
    scores, rows = index.search(user_vectors[user_id], n + len(seen))
    found = [(book_rows[row][0], float(score)) for row, score in zip(rows[0], scores[0], strict=True)]
    best = dict([pair for pair in found if pair[0] not in seen][:n])
    details = session.execute(sa.select(books).where(books.c.id.in_(best)))
    items = [Item(book_id=row.id, title=row.title, authors=row.authors, score=best[row.id]) for row in details]
    return sorted(items, key=lambda item: -item.score)


@app.get("/empty/{user_id}")
async def empty(user_id: str, n: int = 10) -> Response:
    return Response(b"{}", media_type="application/json")
