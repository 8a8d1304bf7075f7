"""A private PostgreSQL cluster on loopback, so that no test can touch a database that matters."""

import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import psycopg

from tests.support.installation import free_port


def find_binaries():
    on_path = [Path(path).resolve() for path in [shutil.which("initdb")] if path]
    found = on_path + sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)
    return found[0].parent if found else None


class Cluster:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(folder, self._user)
        self._run("initdb", "--no-sync", "--auth=trust", "--username=test", "--encoding=UTF8", "--no-locale")

    def start(self):
        self._run("pg_ctl", "start", "--log=log", f"--options=-h 127.0.0.1 -p {self.port} -k ''")

    def stop(self):
        self._run("pg_ctl", "stop", "--mode=immediate")

    def new_database(self, copy_of=None):
        name = f"test_{uuid.uuid4().hex}"
        template = copy_of.rsplit("/", 1)[1] if copy_of else "template1"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self._url(name)

    def _url(self, name):
        return f"postgres://test@127.0.0.1:{self.port}/{name}"

    def _run(self, program, *arguments):
        command = [find_binaries() / program, "--pgdata=data", *arguments]
        subprocess.run(command, cwd=self.folder, user=self._user, check=True, stdout=subprocess.DEVNULL)


@contextmanager
def running_cluster():
    with tempfile.TemporaryDirectory() as folder:
        cluster = Cluster(folder)
        cluster.start()
        try:
            yield cluster
        finally:
            cluster.stop()
