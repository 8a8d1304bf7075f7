"""Two servers and two workers, each with a home of its own, sharing PostgreSQL and a bucket."""

import json
import shutil
import subprocess
from contextlib import ExitStack, suppress

import httpx2
import pytest
from obstore.exceptions import BaseError
from obstore.store import S3Store

from fairshelf.common.settings import Settings
from fairshelf.demo.library import stock_demo
from tests.support.calls import get, post, recommended
from tests.support.installation import Installation, eventually, finished_job, free_port

KEY, SECRET = "test-key", "test-secret"


@pytest.fixture
def s3_endpoint(tmp_path):
    if not shutil.which("weed"):
        pytest.skip("needs SeaweedFS's weed")
    ports = {
        f"{part}.port{suffix}": free_port() for part in ("master", "volume", "filer", "s3") for suffix in ("", ".grpc")
    }
    options = [
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
        "-dir=.",
        "-s3",
        "-master.volumeSizeLimitMB=64",
        "-master.telemetry=false",
    ]
    command = [
        "weed",
        "server",
        *options,
        "-s3.port.iceberg=0",
        "-s3.config=s3.json",
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"

    identity = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
    (tmp_path / "s3.json").write_text(json.dumps({"identities": [identity]}))
    keys = {"access_key_id": KEY, "secret_access_key": SECRET}
    store = S3Store(
        "bucket", endpoint=endpoint, client_options={"allow_http": True}, retry_config={"max_retries": 0}, **keys
    )

    def bucket_is_made():
        with suppress(httpx2.TransportError, BaseError, FileNotFoundError):
            httpx2.post(f"http://127.0.0.1:{ports['filer.port']}/buckets/bucket/", trust_env=False)
            return store.put("probe", b"x" * 9999)

    with subprocess.Popen(
        command, cwd=tmp_path, env={"PATH": shutil.which("weed").rpartition("/")[0]}, stderr=subprocess.DEVNULL
    ) as server:
        try:
            eventually(bucket_is_made, 45)
            yield endpoint
        finally:
            server.kill()


def test_every_server_follows_what_any_worker_trains(cluster, s3_endpoint, tmp_path):
    url = cluster.new_database()
    machines = [
        Installation(tmp_path / f"home-{number}", database_url=url, model_store="s3://bucket/models")
        for number in range(4)
    ]
    for machine in machines:
        machine.variables = {
            "AWS_ENDPOINT_URL": s3_endpoint,
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_REGION": "us-east-1",
        }
    stock_demo(Settings(**machines[0].settings))
    with ExitStack() as running:
        for machine in machines[2:]:
            running.callback(running.enter_context(machine.start("worker", stdout=subprocess.DEVNULL)).terminate)
        servers = [running.enter_context(machine.serve("--no-jobs")) for machine in machines[:2]]
        bodies = [{"config": {"seed": seed, "recommender": {"max_rounds": 2, "ranker": False}}} for seed in range(2)]
        started = [
            server.post("/admin/retrain", json=body).json()["job_id"]
            for server, body in zip(servers, bodies, strict=True)
        ]
        first, second = (finished_job(servers[0], job_id) for job_id in started)
        assert (first["status"], second["status"]) == ("succeeded", "succeeded")

        def all_serve(version):
            return all(get(server, "/health/live")["model_version"] == version for server in servers)

        eventually(lambda: all_serve(second["model_version"]), 5)
        post(servers[0], "ada", "matilda", rating=5)
        assert recommended(servers[0], "ada") == recommended(servers[1], "ada")
        servers[1].post("/admin/models/rollback")
        eventually(lambda: all_serve(first["model_version"]), 5)
