"""The commands and a real server, from files to a retrained model. CI also runs this from the wheel."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import numpy as np
import polars as pl

from fairshelf.demo.library import demo_simulation
from tests.support.calls import get, post, recommended
from tests.support.installation import QUICK, eventually, finished_job


def test_import_train_serve_and_retrain_with_no_failed_request(empty, write):
    simulation = demo_simulation()
    assert "302 added" in empty.run("import", "books", write(simulation.books.write_csv()))
    assert f"{len(simulation.interactions):,} added" in empty.run(
        "import", "interactions", write(simulation.interactions.write_csv())
    )
    assert "is active" in empty.run("train")

    with empty.serve("--workers", 2) as client, ThreadPoolExecutor(1) as pool:
        first = get(client, "/recommend/reader-1")["model_version"]
        post(client, "ada", "matilda", rating=5)
        started = client.post("/admin/retrain", json={"config": json.loads(QUICK)})
        assert started.status_code == 202
        waiting = pool.submit(finished_job, client, started.json()["job_id"])
        seen, deadline = [], time.monotonic() + 120
        while seen[-20:] != [seen and seen[-1]] * 20 or seen[-1] == first:
            seen.append(
                client.get("/recommend/ada", headers={"Connection": "close"}).raise_for_status().json()["model_version"]
            )
            assert time.monotonic() < deadline
            time.sleep(0.02)
        job = waiting.result()
        assert (job["status"], job["progress"], job["error"], job["model_version"]) == ("succeeded", 1, None, seen[-1])

        empty.run("models", "activate", first)
        eventually(lambda: get(client, "/recommend/ada")["model_version"] == first)
        assert f"{first}  active" in empty.run("models", "list")
    assert client.process.returncode == 0


def test_the_demo_keeps_off_a_real_store_and_opens_only_reads(plain):
    plain.settings["database_url"] = f"sqlite:///{plain.home}.db"
    with plain.serve(command="demo") as client, httpx2.Client(base_url=client.base_url, trust_env=False) as stranger:
        assert len(recommended(stranger, "reader-1")) == 10
        assert stranger.post("/interactions", json=[]).status_code == 401
        assert stranger.get("/admin/models").status_code == 401
        assert "curl" in client.log.read_text()
        if (maps := Path(f"/proc/{client.process.pid}/maps")).exists():
            assert "libtorch" not in maps.read_text()
    assert [path.suffix for path in plain.home.parent.iterdir()] == [".log"]


def test_book_crossing_beats_its_peers_through_http(plain, shared):
    folder = shared / "data/book-crossing"
    plain.load(folder)
    plain.run("train")
    wanted = pl.read_csv(folder / "test.csv.gz", infer_schema=False).group_by("user_id").agg("book_id")
    with plain.serve() as client:
        recall = np.mean(
            [
                len(set(recommended(client, user, n=20, arrange=False)) & set(books)) / len(books)
                for user, books in wanted.rows()
            ]
        )
    assert 0.185 < recall < 0.23
