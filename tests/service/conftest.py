import fcntl
import os
import shutil

import pytest
from fastapi.testclient import TestClient

from fairshelf.api.app import create_app
from fairshelf.common.settings import Settings
from fairshelf.demo.library import stock_demo
from fairshelf.store.migrations import open_database
from tests.support.installation import ADMIN_KEY, Installation, bearer
from tests.support.postgres import find_binaries, running_cluster
from tests.support.store import Store


@pytest.fixture(scope="session", autouse=True)
def _no_real_store():
    for name in [name for name in os.environ if name.startswith("FAIRSHELF_") and name != "FAIRSHELF_TEST_COMMAND"]:
        del os.environ[name]


@pytest.fixture(scope="session")
def cluster():
    if not find_binaries():
        pytest.skip("needs PostgreSQL's initdb")
    with running_cluster() as running:
        yield running


@pytest.fixture(params=["sqlite", "postgres"])
def new_url(request):
    """Makes a database and gives its URL; None is the SQLite file in the home folder."""
    return request.getfixturevalue("cluster").new_database if request.param == "postgres" else lambda copy_of=None: None


@pytest.fixture
def empty(tmp_path, new_url):
    return Installation(tmp_path / "home", database_url=new_url())


@pytest.fixture
def plain(tmp_path):
    """Empty, on SQLite alone, for what no database affects."""
    return Installation(tmp_path / "home")


@pytest.fixture(scope="session")
def _trained_once(tmp_path_factory):
    # The processes of a parallel run have their folders side by side, and share one training.
    base = tmp_path_factory.getbasetemp()
    folder = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    installation = Installation(folder / "trained")
    with (folder / "trained.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not installation.home.exists():
            stock_demo(Settings(**installation.settings))
            installation.run("train")
    return installation


@pytest.fixture(scope="session")
def _trained_url(tmp_path_factory, cluster, _trained_once):
    folder, url = tmp_path_factory.mktemp("moved"), cluster.new_database()
    # Opening the shared store would change its files while another process copies them.
    Installation(shutil.copytree(_trained_once.home, folder / "copy")).run("export", "store", folder / "backup")
    Installation(folder / "home", database_url=url).run("import", "store", folder / "backup")
    return url


@pytest.fixture
def trained(request, tmp_path, new_url, _trained_once):
    """A copy of the trained demo library that the test may change."""
    shutil.copytree(_trained_once.home, tmp_path / "home")
    on_postgres = request.node.callspec.params["new_url"] == "postgres"
    return Installation(
        tmp_path / "home", database_url=new_url(request.getfixturevalue("_trained_url")) if on_postgres else None
    )


@pytest.fixture
def connect():
    """Starts the application in this process, which is quicker than a server, and gives an admin's client."""
    clients = []

    def start(installation):
        client = TestClient(create_app(Settings(**installation.settings)), headers=bearer(ADMIN_KEY))
        clients.append(client.__enter__())
        client.service = client.app.state.service
        return client

    yield start
    for client in clients:
        client.__exit__(None, None, None)


@pytest.fixture
def client(trained, connect):
    return connect(trained)


@pytest.fixture
def database(empty):
    opened = open_database(Settings(**empty.settings))
    yield opened
    opened.close()


@pytest.fixture
def write(tmp_path):
    def write_file(content, name="file.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write_file


@pytest.fixture
def store(database):
    return Store(database)


@pytest.fixture
def lite(plain):
    return Store(open_database(Settings(**plain.settings)))
