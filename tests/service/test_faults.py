"""Faults under read and write load. LONG_FAULTS=1 adds more points at which the trainer is killed."""

import json
import os
import resource
import signal
import sys
import time
from contextlib import suppress

import psutil
import pytest

from tests.support.calls import get, post, refusal
from tests.support.installation import QUICK, eventually, finished_job
from tests.support.load import assert_nothing_lost, under_load
from tests.support.store import on_sqlite

LONG = bool(os.environ.get("LONG_FAULTS"))


def retrain(
    client,
):
    return client.post("/admin/retrain", json={"config": json.loads(QUICK)}).json()["job_id"]


def descendants(client):
    return psutil.Process(client.process.pid).children(recursive=True)


def busy(traffic, count=20):
    target = traffic.answered + count
    eventually(lambda: traffic.answered >= target, 30)


def wait_for_trainer(client):
    return eventually(lambda: len(children := descendants(client)) == 2 and children, 30)


def all_gone(processes):
    def is_gone(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() == psutil.STATUS_ZOMBIE
        return True

    return eventually(lambda: all(map(is_gone, processes)), 20)


def test_a_killed_server_loses_no_write_and_leaves_no_child(trained):
    with trained.serve() as client, under_load(client) as traffic:
        job_id = retrain(client)
        children = wait_for_trainer(client)
        busy(traffic)
        client.process.kill()
        client.process.wait()
        all_gone(children)
        with trained.serve(port=client.base_url.port) as again:
            busy(traffic)
            assert finished_job(again, job_id)["status"] == "failed"
    assert_nothing_lost(trained, traffic)


@on_sqlite
def test_sigterm_is_a_clean_exit_with_no_child(trained):
    with trained.serve() as client:
        retrain(client)
        children = wait_for_trainer(client)
    assert client.process.returncode == 0
    all_gone(children)
    assert len(list((trained.home / "models").iterdir())) == 1


def killed_at(client, folder, pattern):
    """Kills a training while its draft holds such a file, and gives its id; or None, if the moment was missed."""
    earlier, job_id = set(folder.glob(pattern)), retrain(client)
    children, deadline = wait_for_trainer(client), time.monotonic() + 60
    while not set(folder.glob(pattern)) - earlier and children[0].is_running() and time.monotonic() < deadline:
        time.sleep(0.001)
    for child in children:
        with suppress(psutil.NoSuchProcess):
            child.kill()
    all_gone(children)
    # A draft is renamed when it is published and removed on any orderly end, so only a kill can leave it there.
    if set(folder.glob(pattern)) - earlier:
        return job_id
    finished_job(client, job_id)
    return None


@on_sqlite
def test_killed_training_and_twenty_swaps_fail_no_request(trained):
    folder = trained.home / "models"
    moments = ["*.draft", "*.draft/books.faiss"] + [
        "*.draft/*.npy",
        "*.draft/model.json",
        "*.draft/manifest.json",
    ] * LONG
    with trained.serve() as client, under_load(client) as traffic:
        for pattern in moments:
            job_id = next(filter(None, (killed_at(client, folder, pattern) for _ in range(5))))
            assert finished_job(client, job_id)["status"] == "failed"
        assert finished_job(client, retrain(client))["status"] == "succeeded"
        versions = {item["version"] for item in get(client, "/admin/models")["items"]}
        eventually(lambda: {path.name for path in folder.iterdir()} == versions)

        memory = []
        for _ in range(20):
            version = client.post("/admin/models/rollback").json()["version"]
            assert get(client, "/recommend/reader-1")["model_version"] == version
            busy(traffic, 2)
            memory.append(psutil.Process(client.process.pid).memory_info().rss)
    assert traffic.failures == []
    assert memory[-1] < 1.05 * memory[4]
    assert_nothing_lost(trained, traffic)


@on_sqlite
def test_the_last_good_model_serves_while_the_active_one_is_truncated(trained):
    good = next((trained.home / "models").iterdir()).name
    bad = trained.run("train", "--config", QUICK).split()[1]
    trained.run("models", "rollback")
    with trained.serve() as client, under_load(client) as traffic:
        client.process.send_signal(signal.SIGSTOP)
        trained.run("models", "activate", bad)
        os.truncate(trained.home / "models" / bad / "model.recommender.embeddings.vectors.npy", 100)
        client.process.send_signal(signal.SIGCONT)
        eventually(lambda: "checksum" in client.log.read_text())
        assert get(client, "/recommend/reader-1")["model_version"] == good
    assert traffic.failures == []
    with trained.serve() as restarted:
        assert get(restarted, "/recommend/reader-1")["model_version"] == good


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_storage_that_goes_away_and_comes_back(trained, request):
    """PostgreSQL is stopped without warning; SQLite's disk fills, by a limit on the size of files."""
    on_postgres = bool(trained.settings["database_url"])
    with trained.serve() as client, under_load(client) as traffic:

        def limit_files(size):
            psutil.Process(client.process.pid).rlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

        busy(traffic)
        request.getfixturevalue("cluster").stop() if on_postgres else limit_files(0)
        try:
            start = time.monotonic()
            refusal(client.post("/interactions", json=[{"user_id": "ada", "book_id": "holes"}]), 503)
            if on_postgres:
                for path in ("/recommend/reader-1", "/books/top?user_id=reader-1", "/health/ready"):
                    refusal(client.get(path), 503)
            for path in ("/books/holes/debiased-rating", "/books/top", "/books/holes/similar", "/books", "/metrics"):
                assert client.get(path).status_code == 200
            assert time.monotonic() - start < 3
        finally:
            request.getfixturevalue("cluster").start() if on_postgres else limit_files(resource.RLIM_INFINITY)
        busy(traffic)
        count = get(client, "/books/wonder/debiased-rating")["rating_count"]
        post(client, "ada", "wonder", rating=3)
        eventually(lambda: get(client, "/books/wonder/debiased-rating")["rating_count"] == count + 1)

        limit_files(100_000 if on_postgres else resource.RLIM_INFINITY)
        if on_postgres:
            assert "room" in finished_job(client, retrain(client))["error"]
    assert {error.response.status_code for error in traffic.failures} <= {503}
    assert_nothing_lost(trained, traffic)
