import csv
import io

import sqlalchemy as sa

from fairshelf.common.settings import Settings
from fairshelf.exports.recommendations import recommendation_rows
from fairshelf.store import readers, transfer
from fairshelf.store.migrations import open_database
from tests.support.calls import get, post, recommended
from tests.support.installation import Installation


def contents(installation):
    database = open_database(Settings(**installation.settings))
    with database.read() as connection:
        tables = {table.name: set(connection.execute(sa.select(table))) for table in transfer.TABLES}
    database.close()
    return tables


def test_a_live_store_moves_whole_between_databases(trained, client, cluster, tmp_path, connect):
    client.put("/books/copy", json={"title": "&amp;", "authors": ["Dahl, Roald"], "isbn": "0140328726"})
    client.post("/books/matilda/merge", json={"editions": ["copy"]})
    client.put("/users/reader-1", json={"birth_year": 2016})
    client.delete("/users/reader-2")
    trained.run("export", "store", tmp_path / "backup")

    other = Installation(
        tmp_path / "other", database_url=None if trained.settings["database_url"] else cluster.new_database()
    )
    other.run("import", "store", tmp_path / "backup")
    assert contents(other) == contents(trained)
    assert "not empty" in other.run("import", "store", tmp_path / "backup", status=1)
    restored = connect(other)
    assert get(restored, "/recommend/reader-1") == get(client, "/recommend/reader-1")
    post(restored, "new", "0140328726", rating=5)


def test_postgresql_knows_the_shape_of_what_was_imported(cluster, tmp_path, write):
    installation = Installation(tmp_path / "home", database_url=cluster.new_database())
    installation.run("import", "interactions", write("user_id,book_id\nada,matilda\nada,holes\n"))
    database = open_database(Settings(**installation.settings))
    with database.read() as connection:
        assert connection.scalar(sa.text("SELECT reltuples FROM pg_class WHERE relname = 'interactions'")) == 2
    database.close()


def test_sheets_hold_no_formula_and_read_back_unchanged(trained, client, tmp_path):
    client.put("/books/-1", json={"title": "=SUM(A1)", "authors": ["@me, Jr."], "series": "'+x", "year": -750})
    post(client, "=ada", "-1", rating=4.3, timestamp="2024-01-01T10:00:00.123456Z")
    post(client, "=ada", "-1", kind="want")
    for kind in ("books", "interactions", "ratings", "recommendations"):
        trained.run("export", kind, tmp_path / f"{kind}.csv")
        rows = list(csv.DictReader(io.StringIO((tmp_path / f"{kind}.csv").read_text("utf-8-sig"))))
        assert not any(cell.startswith(tuple("=+-@")) for row in rows for name, cell in row.items() if name != "year")
    assert [row["book_id"] for row in rows if row["user_id"] == "reader-5"] == recommended(client, "reader-5")
    for kind in ("books", "interactions"):
        assert trained.run("import", kind, tmp_path / f"{kind}.csv").startswith("0 added, 0 updated")


def test_lists_made_by_several_processes_keep_their_order(trained, monkeypatch):
    monkeypatch.setattr(readers, "AT_ONCE", 400)
    settings = Settings(**trained.settings)
    rows = [[str(cell) for cell in row] for row in recommendation_rows(settings, open_database(settings), 2)]
    assert rows == list(csv.reader(trained.run("export", "recommendations", "-", "--n", 2).splitlines()))
