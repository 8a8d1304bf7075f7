"""Databases that are stuck, or set up as a shared one may be."""

import os
import shutil
import signal
import sqlite3
import subprocess
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import psycopg
import pytest

from fairshelf.common import clock
from fairshelf.common.errors import UnavailableError
from fairshelf.common.settings import Settings
from fairshelf.store import jobs
from fairshelf.store.migrations import open_database
from fairshelf.store.state import read_state
from tests.support.calls import get, post, refusal
from tests.support.installation import Installation, eventually, free_port

EVENT = [{"user_id": "ada", "book_id": "holes"}]


@pytest.fixture
def remote(cluster, tmp_path):
    return Installation(tmp_path / "home", database_url=cluster.new_database())


def administer(installation, *statements):
    url = installation.settings["database_url"]
    with psycopg.connect(url, autocommit=True, options="-c default_transaction_read_only=off") as connection:
        for statement in statements:
            connection.execute(statement.format(name=url.rpartition("/")[2]))


def test_a_stuck_write_lock_gets_503_and_reads_go_on(client, trained):
    other = open_database(Settings(**trained.settings))
    with ThreadPoolExecutor(60) as pool, other.write():
        writes = [pool.submit(client.put, f"/users/u{n}", json={}) for n in range(50)]
        writes += [pool.submit(client.post, "/interactions", json=EVENT), pool.submit(client.get, "/health/ready")]
        assert all("write lock" in refusal(write.result(20), 503) for write in writes)
        assert get(client, "/users/reader-1/interactions")["items"]
    other.close()
    post(client, "ada", "holes")
    get(client, "/health/ready")


def test_another_program_holding_sqlite_is_waited_for_only_so_long(plain):
    database = open_database(Settings(**plain.settings), patience=0.2)
    with closing(sqlite3.connect(plain.home / "fairshelf.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(UnavailableError, match="write lock"):
            database.check_writable()
    database.check_writable()


def test_after_a_clean_stop_the_database_file_alone_holds_everything(plain, write, tmp_path):
    def readers_in_a_copy():
        with closing(sqlite3.connect(shutil.copy(plain.home / "fairshelf.db", tmp_path / uuid.uuid4().hex))) as copy:
            return copy.execute("SELECT COUNT(*) FROM readers").fetchone()[0]

    plain.run("import", "interactions", write("user_id,book_id\nbob,holes\n"))
    assert readers_in_a_copy() == 1
    for workers in (1, 2):
        with plain.serve("--workers", workers) as client:
            post(client, f"ada-{workers}", "holes")
        assert readers_in_a_copy() == 1 + workers


def test_a_frozen_postgresql_is_given_up_on(remote):
    database = open_database(Settings(**remote.settings), patience=0.2)
    with database.read() as connection:
        server = connection.exec_driver_sql("SELECT pg_backend_pid()").scalar()
    os.kill(server, signal.SIGSTOP)
    try:
        with pytest.raises(UnavailableError, match="no answer"), database.read() as connection:
            read_state(connection)
    finally:
        os.kill(server, signal.SIGCONT)
    database.check_writable()


def test_the_databases_own_defaults_do_not_matter(remote, connect):
    defaults = {
        "default_transaction_isolation": "'repeatable read'",
        "client_encoding": "LATIN1",
        "extra_float_digits": -9,
    }
    defaults |= dict.fromkeys(["idle_in_transaction_session_timeout", "idle_session_timeout"], 200)
    administer(remote, *(f"ALTER DATABASE {{name}} SET {name} = {value}" for name, value in defaults.items()))
    servers = [connect(remote) for _ in range(2)]
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda n: post(servers[n % 2], f"читатель-{n}", "holes", rating=4.1234567), range(100)))
    for transaction in (servers[0].service.database.snapshot, servers[0].service.database.write):
        with transaction() as connection:
            time.sleep(0.3)
            assert read_state(connection).change
    assert get(servers[1], "/users/читатель-7/interactions")["items"][0]["rating"] == 4.1234567


def test_a_read_only_server_is_not_ready_until_it_takes_writes(remote, connect):
    remote.run("migrate")
    administer(remote, "ALTER DATABASE {name} SET default_transaction_read_only = on")
    client = connect(remote)
    assert "read-only" in refusal(client.post("/interactions", json=EVENT), 503)
    assert "read-only" in refusal(client.get("/health/ready"), 503)
    assert get(client, "/users/ada/interactions")["items"] == []
    administer(remote, "ALTER DATABASE {name} RESET default_transaction_read_only")
    eventually(lambda: client.post("/interactions", json=EVENT).is_success)


def test_a_role_or_an_encoding_that_will_not_do_is_named(remote):
    url = remote.settings["database_url"]
    administer(remote, "CREATE ROLE {name} LOGIN", "CREATE DATABASE {name}_latin ENCODING LATIN1 TEMPLATE template0")
    guest = Installation(remote.home, database_url=url.replace("test@", f"{url.rpartition('/')[2]}@"))
    assert "CREATE SCHEMA fairshelf AUTHORIZATION" in guest.run("migrate", status=1)
    administer(remote, "CREATE SCHEMA fairshelf AUTHORIZATION {name}")
    guest.run("migrate")
    assert "ENCODING 'UTF8'" in Installation(remote.home, database_url=f"{url}_latin").run("migrate", status=1)


def test_a_url_may_name_several_hosts(remote):
    url = remote.settings["database_url"].replace("@", f"@127.0.0.1:{free_port()},") + "?application_name=shelf"
    open_database(Settings(database_url=url)).check_writable()


def test_a_lease_is_judged_by_the_databases_clock(remote, monkeypatch):
    with open_database(Settings(**remote.settings)).write() as connection:
        jobs.start(connection, jobs.enqueue(connection, "train", {}))
        monkeypatch.setattr(clock, "now", lambda: time.time_ns() // 1000 + 3600 * clock.SECOND)
        assert not jobs.may_start(connection, "train")


def test_an_import_whose_session_is_ended_says_what_it_kept(remote, write):
    path = write("user_id,book_id\n" + "".join(f"u{row // 50},b{row % 50}\n" for row in range(400_000)))
    end = "SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity WHERE query LIKE 'COPY interactions%'"
    with (
        remote.start("import", "interactions", path, stderr=subprocess.PIPE) as process,
        psycopg.connect(remote.settings["database_url"], autocommit=True) as connection,
    ):
        eventually(lambda: connection.execute(end + " AND state = 'active'").fetchone()[0], 60)
        assert process.stderr.read().splitlines()[-1].endswith("import the same file again.")


def test_an_interruption_just_as_the_write_lock_is_won_does_not_keep_it(database):
    real = database._writer

    def interrupted(timeout):
        real.acquire(timeout=timeout)
        raise KeyboardInterrupt

    database._writer = SimpleNamespace(acquire=interrupted, release=real.release)
    with pytest.raises(KeyboardInterrupt), database.write():
        pass
    database._writer = real
    with ThreadPoolExecutor(1) as elsewhere:
        assert elsewhere.submit(real.acquire, blocking=False).result()
