from datetime import UTC, datetime, timedelta
from hashlib import blake2b

import pytest
import sqlalchemy as sa

from fairshelf.demo.library import demo_simulation
from fairshelf.imports.chunks import Observer
from fairshelf.imports.importers import IMPORTERS
from fairshelf.imports.options import ImportOptions
from fairshelf.store import jobs, log_clearing, schema
from tests.support.calls import get, ids, post
from tests.support.exposure import measure_exposure, plant_rare_books
from tests.support.installation import ADMIN_KEY, PUBLIC_KEY, Installation, bearer, eventually, finished_job
from tests.support.store import on_sqlite

SECRET = "card-2718281"


def is_on_disk(installation, text):
    return any(text.encode() in path.read_bytes() for path in installation.home.glob("fairshelf.db*"))


@on_sqlite
def test_lists_do_not_show_what_the_one_reader_of_a_rare_book_has_read(trained, client):
    shelves = plant_rare_books(client, demo_simulation().books["book_id"].to_list())
    trained.run("train")
    client.service.live.follow_model()
    figures = measure_exposure(client, shelves)
    # Ten books out of 300 would hold about three of the 80 by chance alone.
    assert max(figures.values()) <= 8, figures


@on_sqlite
def test_the_public_key_is_not_told_what_one_or_two_people_thought(client):
    def seen(key):
        rating = client.get("/books/rare/debiased-rating", headers=bearer(key)).json()
        lists = [
            client.get(path, params={"q": "rarity"}, headers=bearer(key)).json() for path in ("/books", "/books/top")
        ]
        filtered = client.get("/books", params={"q": "rarity", "min_rating": 1}, headers=bearer(key)).json()
        return rating, [answer["items"] for answer in (*lists, filtered)]

    client.put("/books/rare", json={"title": "Rarity"})
    unrated = seen(PUBLIC_KEY)
    for count in (1, 2, 3):
        post(client, f"rater-{count}", "rare", rating=1, timestamp="2020-01-01")
        client.service.live.follow_data()
        assert seen(ADMIN_KEY)[0]["rating_count"] == count
        assert seen(PUBLIC_KEY) == (unrated if count < 3 else seen(ADMIN_KEY))


def test_an_erased_id_leaves_the_database_files_and_the_jobs_messages(plain):
    with plain.serve() as client:
        files = [f"{SECRET},holes,5\n", f"user_id,book_id\n{SECRET},holes\n", "other,holes,5\n"]
        started = [client.post("/admin/imports/interactions", content=file).json()["job_id"] for file in files]
        assert [SECRET in str(finished_job(client, job_id)) for job_id in started] == [True, False, False]
        client.put(f"/users/{SECRET}", json={"favourite_genres": ["a-telling-genre"]})
        assert is_on_disk(plain, SECRET)
        client.delete(f"/users/{SECRET}")
        assert not is_on_disk(plain, SECRET)
        assert not is_on_disk(plain, "a-telling-genre")
        assert "'other'" in finished_job(client, started[2])["error"]
        again = finished_job(client, client.post("/admin/imports/interactions", content=files[0]).json()["job_id"])
        assert "has been erased" in again["error"]
        eventually(lambda: not is_on_disk(plain, SECRET))


def test_the_log_is_cleared_once_a_long_read_has_ended(plain, connect, monkeypatch):
    monkeypatch.setattr(log_clearing, "_SECONDS_BETWEEN_TRIES", 0.1)
    client = connect(plain)
    post(client, SECRET, "holes")
    with client.service.database.snapshot() as connection:
        jobs.unfinished(connection)
        assert client.delete(f"/users/{SECRET}").status_code == 204
        assert is_on_disk(plain, SECRET)
    eventually(lambda: not is_on_disk(plain, SECRET))


def test_an_erased_reader_does_not_come_back(store, empty, connect):
    client, now = connect(empty), datetime.now(UTC)
    east = (now + timedelta(hours=9)).replace(tzinfo=None).isoformat()
    fast = (now + timedelta(minutes=3)).isoformat()
    post(client, "ada", "holes", timestamp=fast)

    class Erasing(Observer):
        def report(self, stage, done):
            client.delete("/users/bob")

    client.delete("/users/ada")
    content = f"user_id,book_id,timestamp\nada,a,{east}\nada,b,{east[:10]}\nada,holes,{fast}\nbob,a,2024-01-01\ncy,a,\n"
    IMPORTERS["interactions"](store.database, content.encode(), ImportOptions(), Erasing())
    for timestamp in (east, fast):
        post(client, "ada", "holes", timestamp=timestamp)
    client.post("/users/ada/shelf", content=f"Title,Author,Exclusive Shelf,Date Read\nA,B,read,{east}\n")
    assert [client.get(f"/users/{name}").status_code for name in ("ada", "bob", "cy")] == [404, 404, 200]
    post(client, "bob", "a", timestamp=(datetime.now(UTC) + timedelta(seconds=1)).isoformat())
    assert ids(get(client, "/users/bob/interactions")) == ["a"]


def test_erasures_are_keyed_and_the_key_reaches_the_other_machines(cluster, tmp_path, connect, write):
    def machine(name, **settings):
        return Installation(tmp_path / name, **{"database_url": url} | settings)

    url, old = cluster.new_database(), write(f"user_id,book_id\n{SECRET},holes\n")
    client = connect(machine("first"))
    client.delete(f"/users/{SECRET}")
    key = (tmp_path / "first" / "erasure.key").read_bytes()
    with client.service.database.read() as connection:
        stored = str([connection.execute(sa.select(table)).all() for table in (schema.erasures, schema.state)])
    assert key.hex() not in stored
    assert blake2b(SECRET.encode(), digest_size=16, person=b"fairshelf").hexdigest() not in stored

    connect(machine("rotating", admin_key=f"new-key,{ADMIN_KEY}"))
    assert "1 rows of erased" in machine("second", admin_key="new-key").run("import", "interactions", old)
    stranger = machine("stranger", admin_key="unrelated")
    assert "erasure.key" in stranger.run("import", "interactions", old, status=1)
    machine("first").run("export", "store", tmp_path / "backup")
    restored = machine("restored", database_url=None, admin_key="unrelated")
    restored.run("import", "store", tmp_path / "backup")
    assert "1 rows of erased" in restored.run("import", "interactions", old)
    stranger.run("migrate", "--forget-erasures")
    assert "1 added" in stranger.run("import", "interactions", old)


def test_signing_out_ends_the_session_on_every_server(empty, connect):
    one, other = connect(empty), connect(empty)
    token = one.post("/console/login", data={"key": ADMIN_KEY}).text.split('name="token" value="')[1].split('"')[0]
    copy = {"Cookie": f"fairshelf_session={one.cookies['fairshelf_session']}"}
    assert other.get("/console/books", headers=copy, follow_redirects=False).status_code == 200
    one.post("/console/logout", data={"token": token})
    for server in (one, other, connect(empty)):
        assert server.get("/console/books", headers=copy, follow_redirects=False).status_code == 303


@pytest.mark.parametrize(
    ("headers", "is_secure"),
    [
        ({}, False),
        ({"X-Forwarded-Proto": "https"}, True),
        ({"Forwarded": 'for=192.0.2.1;proto="https"'}, True),
        ({"Sec-Fetch-Site": "same-origin"}, True),
        ({"Sec-Fetch-Site": "same-origin", "Host": "localhost:8000"}, False),
    ],
)
def test_the_cookie_is_secure_behind_any_tls_proxy(plain, connect, headers, is_secure):
    answer = connect(plain).post("/console/login", data={"key": ADMIN_KEY}, headers=headers, follow_redirects=False)
    assert ("Secure" in answer.headers["set-cookie"]) == is_secure
