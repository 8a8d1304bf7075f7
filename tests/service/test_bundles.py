import json
import shutil

import numpy as np
import pytest
import sqlalchemy as sa

from fairshelf.common.settings import Settings
from fairshelf.store import schema
from fairshelf.store.migrations import open_database
from fairshelf_model.bundle import files as bundle
from tests.support.calls import get, refusal
from tests.support.installation import QUICK, Installation
from tests.support.store import on_sqlite


def rewrite(installation, change):
    """Alters the one bundle and seals it again, as if another version had written it."""
    (folder,) = (installation.home / "models").iterdir()
    tree = json.loads((folder / "model.json").read_text())
    change(tree, folder)
    (folder / "model.json").write_text(json.dumps(tree))
    database = open_database(Settings(**installation.settings))
    with database.write() as connection:
        connection.execute(sa.update(schema.models).values(checksum=bundle.seal(folder)))
    database.close()
    return folder.name


def test_a_bundle_is_plain_data(trained):
    (folder,) = (trained.home / "models").iterdir()
    assert {path.suffix for path in folder.iterdir()} == {".npy", ".json", ".faiss"}


def test_a_damaged_bundle_is_refused_by_name(trained, connect):
    (folder,) = (trained.home / "models").iterdir()
    (folder / "books.faiss").write_bytes((folder / "books.faiss").read_bytes()[:-1])
    client = connect(trained)
    assert "books.faiss does not match" in refusal(client.get("/recommend/reader-1"), 503)
    assert "books.faiss does not match" in refusal(client.post(f"/admin/models/{folder.name}/activate"), 409)
    assert get(client, "/health/live")["model_version"] is None


MISFITS = {
    "needs a newer": lambda tree, _: tree["recommender"]["ranker"]["inputs"].append("unheard_of"),
    "ranker's direct weights": lambda _, folder: np.save(folder / "model.recommender.ranker.direct.npy", np.ones(3)),
    "does not describe": lambda tree, _: tree.pop("ratings"),
    "can't be loaded": lambda _, folder: (folder / "books.faiss").write_bytes(b"no index"),
}


@on_sqlite
@pytest.mark.parametrize("cause", MISFITS)
def test_a_server_starts_with_a_bundle_that_it_cannot_use(trained, connect, cause):
    rewrite(trained, MISFITS[cause])
    client = connect(trained)
    assert cause in refusal(client.get("/recommend/reader-1"), 503)
    assert get(client, "/books", q="matilda")["items"]


@on_sqlite
def test_a_bundle_is_served_with_its_own_constants(trained, connect):
    def scores():
        client = connect(trained)
        client.post("/interactions", json=[{"user_id": "ada", "book_id": "matilda", "kind": "dismiss"}])
        return [item["score"] for item in get(client, "/recommend/ada", author="Roald Dahl")["items"]]

    before = scores()
    rewrite(trained, lambda tree, _: tree["recommender"]["constants"].update(aversion=0))
    assert sum(scores()) > sum(before) + 1


@on_sqlite
def test_a_damaged_model_does_not_keep_the_data_from_a_backup(trained, tmp_path, connect):
    (first,) = (trained.home / "models").iterdir()
    second = trained.run("train", "--config", QUICK).split()[1]
    trained.run("export", "store", tmp_path / "whole")
    (tmp_path / "whole" / "models" / second / "books.faiss").unlink()
    shutil.rmtree(first)
    assert f"Model {first.name} was left out" in trained.run("export", "store", tmp_path / "bk [jan]")
    for backup, version in (("bk [jan]", second), ("whole", first.name)):
        other = Installation(tmp_path / f"from {backup}")
        other.run("import", "store", tmp_path / backup)
        assert get(connect(other), "/recommend/reader-1")["model_version"] == version
