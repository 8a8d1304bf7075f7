import json
import re
import time

import sqlalchemy as sa

from fairshelf.common import clock
from fairshelf.common.settings import Settings
from fairshelf.jobs.worker import schedule
from fairshelf.store import jobs, models, schema
from fairshelf.store.migrations import open_database
from fairshelf.store.state import next_change
from tests.support.calls import get, refusal
from tests.support.installation import ADMIN_KEY, QUICK, eventually, finished_job
from tests.support.store import on_sqlite

BLIND = {
    "recommender": {"max_rounds": 1, "ranker": False, "learning_rate": 1e-9, "network": {"layers": 0, "dimensions": 4}}
}


def test_asking_again_returns_the_waiting_job_and_overrides_have_bounds(empty, connect):
    client = connect(empty)
    first, second = (client.post("/admin/retrain").json()["job_id"] for _ in range(2))
    assert first == second
    assert client.post(f"/admin/jobs/{first}/cancel").json()["status"] == "cancelled"
    assert client.post("/admin/retrain").json()["job_id"] != first
    assert [job["status"] for job in get(client, "/admin/jobs")["items"]] == ["queued", "cancelled"]
    for config in (
        {"recommender": {"network": {"dimensions": 10**6}}},
        {"epochs": 3},
        {"recommender": {"loss": "bpr"}},
    ):
        assert "config." in refusal(client.post("/admin/retrain", json={"config": config}))


def test_a_dead_workers_job_fails_a_cancelled_one_stops_and_a_bad_model_is_kept_aside(trained):
    database = open_database(Settings(**trained.settings))
    with database.write() as connection:
        orphan = jobs.enqueue(connection, "train", {})
        jobs.start(connection, orphan)
        connection.execute(sa.update(schema.jobs).values(alive_at=0))
    with trained.serve() as client:
        active = get(client, "/health/ready")["model_version"]
        cancelled = client.post("/admin/retrain").json()["job_id"]
        eventually(lambda: get(client, f"/admin/jobs/{cancelled}")["status"] == "running")
        client.post(f"/admin/jobs/{cancelled}/cancel")
        bad = finished_job(client, client.post("/admin/retrain", json={"config": BLIND}).json()["job_id"])
        assert [get(client, f"/admin/jobs/{job}")["status"] for job in (orphan, cancelled)] == ["failed", "cancelled"]
        assert (bad["status"], "validation recall" in bad["error"]) == ("rejected", True)
        assert get(client, "/recommend/a")["model_version"] == active
        assert client.post(f"/admin/models/{bad['model_version']}/activate").json()["rejection"] == bad["error"]
        assert client.post("/admin/models/rollback").json()["version"] == active


def test_pruning_spares_the_active_and_the_previous(database):
    with database.write() as connection:
        for number in range(6):
            models.add(connection, models.ModelRow(f"v{number}", number, 0, "", {}, {}, None))
        for version in ("v0", "v2"):
            models.activate(connection, version)
        assert models.prune(connection, 2) == ["v3", "v1"]


def test_a_schedule_retrains_only_after_a_change(plain, write):
    plain.run("import", "books", write("book_id\na\nb\n"))
    plain.run("train", "--config", QUICK)
    plain.settings["retrain_every_hours"] = 0.0001
    with plain.serve() as client:
        time.sleep(1)
        assert len(get(client, "/admin/models")["items"]) == 1
        assert len(get(client, "/admin/jobs")["items"]) == 2
        client.patch("/books/a", json={"title": "Edited"})
        eventually(lambda: len(get(client, "/admin/models")["items"]) == 2, 60)


def test_by_default_a_changed_library_is_retrained_after_a_day(trained):
    def queued(hours_ago):
        with database.write() as connection:
            for table in (schema.jobs, schema.models):
                connection.execute(sa.update(table).values(created_at=clock.now() - hours_ago * 3600 * clock.SECOND))
            next_change(connection)
        schedule(database, Settings(**trained.settings))
        with database.read() as connection:
            return len(jobs.unfinished(connection))

    database = open_database(Settings(**trained.settings))
    assert [queued(23), queued(25)] == [0, 1]


@on_sqlite
def test_a_model_is_not_held_to_the_recall_of_one_trained_on_other_data(trained):
    with open_database(Settings(**trained.settings)).write() as connection:
        (active,) = models.newest_first(connection)
        active.metrics["ranking"]["recall"] = 0.99
        connection.execute(sa.update(schema.models).values(metrics=active.metrics))
    assert "is active" in trained.run("train", "--config", QUICK)


def test_migration_at_start_can_be_turned_off(empty):
    empty.settings["migrate"] = "false"
    assert "fairshelf migrate" in empty.run("worker", status=1)
    empty.run("migrate")
    assert "No model" in empty.run("models", "list")


@on_sqlite
def test_metrics_add_up_over_workers_and_logs_name_nobody(trained):
    with trained.serve("--workers", 2) as client:
        for number in range(30):
            response = client.get(
                f"/recommend/{'reader-1' if number % 3 else 'stranger'}", headers={"Connection": "close"}
            )
        metrics = dict(re.findall(r"^(fairshelf\S+) (\S+)$", client.get("/metrics").text, re.MULTILINE))
    assert (
        float(metrics['fairshelf_request_seconds_count{method="GET",route="/recommend/{user_id}",status="200"}']) == 30
    )
    assert [
        float(metrics[f'fairshelf_recommendations_total{{source="{source}"}}']) for source in ("personal", "popular")
    ] == [20, 10]
    assert float(metrics['fairshelf_jobs_total{kind="train",status="succeeded"}']) == 1
    assert 0 < float(metrics["fairshelf_model_age_seconds"]) < float(metrics["fairshelf_last_interaction_age_seconds"])
    log = client.log.read_text()
    (entry,) = (json.loads(line) for line in log.splitlines() if response.headers["x-request-id"] in line)
    assert (entry["route"], entry["status"]) == ("/recommend/{user_id}", 200)
    assert not any(secret in log for secret in (ADMIN_KEY, "reader-1", "stranger"))
