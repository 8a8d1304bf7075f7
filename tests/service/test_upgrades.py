"""What a release stored must open whole, and give that release's answers with no retraining."""

import json
import shutil
import subprocess
import tarfile
from pathlib import Path

import polars as pl
import pytest
import sqlalchemy as sa

from fairshelf.common.settings import Settings
from fairshelf.store import schema
from fairshelf.store.database import Database
from fairshelf.store.migrations import open_database
from tests.support.calls import get, ids, post, recommended
from tests.support.postgres import find_binaries

RELEASES = sorted((Path(__file__).parents[1] / "releases").glob("*.tar.xz"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name.removesuffix(".tar.xz"))
def release(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path / "release [old]", filter="data")
    return tmp_path / "release [old]"


def in_place(release, installation):
    shutil.copytree(release / "home", installation.home)
    if url := installation.settings.get("database_url"):
        # Older versions of psql don't know the dump's \restrict lines.
        lines = (release / "postgres.sql").read_text().splitlines(keepends=True)
        script = "".join(line for line in lines if not line.startswith(("\\restrict", "\\unrestrict")))
        command = [find_binaries() / "psql", "--quiet", "--set=ON_ERROR_STOP=1", url]
        subprocess.run(command, input=script, text=True, check=True, stdout=subprocess.DEVNULL)


def from_backup(release, installation):
    installation.run("import", "store", release / "backup")


def assert_holds(now, then, where):
    """A later answer may have more fields."""
    if isinstance(then, dict):
        for name in then.keys() - {"next_cursor"}:
            assert_holds(now[name], then[name], (*where, name))
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for place, (new, old) in enumerate(zip(now, then, strict=True)):
            assert_holds(new, old, (*where, place))
    else:
        assert now == (pytest.approx(then, abs=0.0011) if isinstance(then, float) else then), where


@pytest.mark.parametrize("bring", [in_place, from_backup])
def test_a_released_store_opens_whole_and_answers_as_it_did(release, empty, connect, bring):
    bring(release, empty)
    client = connect(empty)
    with client.service.database.read() as connection:
        for path in (release / "backup").glob("*.parquet"):
            then, table = pl.read_parquet(path.read_bytes()), schema.metadata.tables[path.name.partition("-")[0]]
            assert len(then)
            if table is schema.erasures:
                stored = connection.execute(sa.select(table)).all()
                assert [row.erased_at for row in stored] == then["erased_at"].to_list()
                assert not {row.digest for row in stored} & set(then["digest"])
                continue
            assert set(map(tuple, connection.execute(sa.select(*table.c[tuple(then.columns)])))) >= set(then.rows())
    for answers in json.loads((release / "answers.json").read_text()):
        # A list no longer draws on what one or two people read, so those who have such a book get another.
        view, rare = client.service.live.view, client.service.live.view.model.rare.books.tolist()
        rare_ids = {view.catalogue.books[row].book_id for row in rare}
        spared = [
            f"/recommend/{then['user_id']}"
            for then in answers.values()
            if any(item["book_id"] in rare_ids for item in then.get("interactions", []))
        ]
        assert len(spared) < 6
        for path in answers.keys() - spared:
            # The release arranged no list.
            is_list = "next_cursor" in answers[path] and not path.startswith("/users")
            now = client.get(path + ("&" if "?" in path else "?") + "arrange=false" if is_list else path).json()
            assert_holds(now, answers[path], (path,))
        client.post("/admin/models/rollback").raise_for_status()
    assert client.post("/interactions", json=[{"user_id": "ada", "book_id": "missing"}]).status_code == 422
    post(client, "erased", "late", timestamp="2024-01-01")
    assert ids(get(client, "/users/erased/interactions")) == []
    client.post("/console/login", data={"key": empty.settings["admin_key"]})
    assert [client.get(f"/console{page}").status_code for page in ("", "/models")] == [200, 200]


def test_the_upgrade_mends_what_the_first_release_got_wrong(release, empty, connect):
    in_place(release, empty)
    old = Database(Settings(**empty.settings))
    with old.write() as connection:
        for statement in (
            "UPDATE books SET status = 1, added_at = 0 WHERE key NOT IN (1, 80)",
            "UPDATE books SET book_id = '978-0-439-02348-1' WHERE key = 3",
            "UPDATE interactions SET happened_at = -62135600400000000, rated_at = -62135600400000000 WHERE reader = 0",
        ):
            connection.exec_driver_sql(statement)
    old.close()
    open_database(Settings(**empty.settings)).close()
    client = connect(empty)
    assert len(recommended(client, "stranger", n=50)) == 50
    assert ",read,\n" in empty.run("export", "interactions", "-")
    client.put("/books/arrival", json={"isbn": "0439023483"})
    assert get(client, "/books/arrival/debiased-rating")["rating_count"] > 0
