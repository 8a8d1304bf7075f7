"""Records a small simulated library as a released Fairshelf stores it, for `test_upgrades.py` to open.

Usage: FAIRSHELF_TEST_COMMAND=path/to/the/release/bin/fairshelf python -m tests.releases.record VERSION
"""

import json
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from tests.support.calls import get, post
from tests.support.installation import Installation
from tests.support.libraries import simulated
from tests.support.postgres import find_binaries, running_cluster

SMALL = {"recommender": {"max_rounds": 4, "network": {"dimensions": 8}}, "ratings": {"factors": 4}}


def stock(installation, folder):
    """Something in every table, two models, and changes that neither model has seen. Gives the ids to ask about."""
    simulation = simulated(80, 150)
    books, readers = simulation.books["book_id"].to_list(), simulation.interactions["user_id"].unique().sort().to_list()
    files = {
        "books": simulation.books.write_csv(),
        "interactions": simulation.interactions.write_csv(),
        "graph": "head,relation,tail\n" + "".join(f"book:{book},about,dragons\n" for book in books[:5]),
    }
    for kind, content in files.items():
        (folder / "file.csv").write_text(content)
        installation.run("import", kind, folder / "file.csv")
    (folder / "file.csv").write_text(f"user_id,book_id,timestamp\nnobody,{books[3]},2024-01-01\nnobody,{books[4]},\n")
    installation.run("import", "interactions", folder / "file.csv", "--anonymous", "nobody")
    for preset in ("paper", "default"):
        installation.run("train", "--preset", preset, "--config", json.dumps(SMALL))
    with installation.serve() as client:
        late = {"title": "Émile", "authors": ["Erich Kästner"], "isbn": "0140328726", "min_age": 8, "max_age": 12}
        client.put("/books/late", json=late).raise_for_status()
        client.put("/books/copy", json={"title": "A copy"}).raise_for_status()
        client.post(f"/books/{books[0]}/merge", json={"editions": ["copy"]}).raise_for_status()
        client.patch(f"/books/{books[1]}", json={"hidden": True}).raise_for_status()
        client.put(f"/users/{readers[0]}", json={"birth_year": 1990, "excluded_genres": ["horror"]}).raise_for_status()
        client.delete("/users/erased").raise_for_status()
        post(client, readers[1], "late", "copy", rating=4.5, timestamp="2024-03-01T10:00:00.123456Z")
        post(client, readers[2], books[5], kind="dismiss", timestamp="2024-03-02T00:00:00Z")
    return [*books[:8], "late", "copy"], readers[:12]


def answers(installation, books, readers):
    """By the active model, and then by the previous one."""
    paths = [f"/books/{book}{part}" for book in books for part in ("", "/debiased-rating")]
    paths += [f"/users/{reader}/{part}" for reader in readers for part in ("export", "bias")]
    paths += [f"/recommend/{reader}" for reader in (*readers, "stranger")]
    recorded = []
    with installation.serve() as client:
        for _ in range(2):
            recorded.append({path: get(client, path) for path in paths})
            client.post("/admin/models/rollback").raise_for_status()
    return recorded


def record(version):
    with tempfile.TemporaryDirectory() as name, running_cluster() as cluster:
        folder = Path(name)
        local = Installation(folder / "home")
        (folder / "answers.json").write_text(json.dumps(answers(local, *stock(local, folder))))
        local.run("export", "store", folder / "backup")
        url = cluster.new_database()
        Installation(folder / "remote", database_url=url).run("import", "store", folder / "backup")
        dump = [find_binaries() / "pg_dump", "--no-owner", "--no-comments", "--file", folder / "postgres.sql", url]
        subprocess.run(dump, check=True)
        with tarfile.open(Path(__file__).with_name(f"{version}.tar.xz"), "w:xz") as archive:
            for part in ("home", "backup", "postgres.sql", "answers.json"):
                archive.add(folder / part, part)


if __name__ == "__main__":
    record(sys.argv[1])
