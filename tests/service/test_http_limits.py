"""Oversized, slow and too frequent requests, sent to servers that these tests start on loopback."""

import http.client
import json
import selectors
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress

import psutil
import pytest

from fairshelf.api.rate_limit import RateLimiter
from fairshelf.common.errors import RateLimitError
from fairshelf.common.settings import Settings
from tests.support.calls import refusal
from tests.support.installation import ADMIN_KEY, API_KEY, PUBLIC_KEY, Installation, bearer, eventually

CAP = 500 * 10**6
MIB = 2**20
UPLOAD = 100 * MIB
PAGE = "https://library.example"
FORM = "Content-Type: application/x-www-form-urlencoded"
CHUNKED = "Transfer-Encoding: chunked"


def readable(connections, seconds):
    with selectors.DefaultSelector() as selector:
        for connection in connections:
            selector.register(connection, selectors.EVENT_READ)
        return [key.fileobj for key, _ in selector.select(seconds)]


@contextmanager
def capped(installation, *arguments, **options):
    """A server whose processes are killed if one passes the cap, and whose log must end with no traceback."""
    with installation.serve("--no-jobs", *arguments, **options) as client:
        parent, done, sizes = psutil.Process(client.process.pid), threading.Event(), []
        processes = [parent, *parent.children()]

        def watch():
            with suppress(psutil.NoSuchProcess):
                while not done.wait(0.02):
                    for process in processes:
                        sizes.append(process.memory_info().rss)
                        if sizes[-1] > CAP:
                            process.kill()

        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            yield client
        finally:
            done.set()
            watcher.join()
            assert max(sizes) <= CAP
    assert "Traceback" not in client.log.read_text()
    assert '"ERROR"' not in client.log.read_text()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    home = tmp_path_factory.mktemp("limits") / "home"
    with capped(Installation(home, cors_origins="HTTPS://Library.example:443/")) as client:
        yield client


def head(line, *headers, key=ADMIN_KEY):
    return "\r\n".join([f"{line} HTTP/1.1", "Host: test", f"Authorization: Bearer {key}", *headers, "", ""]).encode()


def opened(server, data=b""):
    connection = socket.create_connection(("127.0.0.1", server.base_url.port), timeout=20)
    connection.sendall(data)
    return connection


def status_on(connection):
    """Of the next answer. A refusal must be a problem document."""
    with closing(http.client.HTTPResponse(connection)) as response:
        response.begin()
        body = response.read()
    if response.status >= 400:
        assert response.headers["content-type"] == "application/problem+json"
        assert json.loads(body)["status"] == response.status
    return response.status


def unknown_fields(count):
    return b"{" + b",".join(b'"%x":1' % number for number in range(count)) + b"}"


def repeated(item, count):
    return b"[" + b",".join([item] * count) + b"]"


def test_a_flood_of_json_values_is_refused_before_it_is_parsed(server):
    fields = unknown_fields(750_000)
    assert "1 MiB" in refusal(server.post("/recommend", content=fields, headers=bearer(PUBLIC_KEY)), 413)
    assert "2,500 JSON values" in refusal(server.post("/recommend", content=unknown_fields(100_000)), 413)
    after_escapes = b'["\\\\","\\"",' + repeated(b'""', 2_500_000) + b"]"
    for route, body in [
        ("POST /interactions", b"[" + fields + b"]"),
        ("POST /interactions", after_escapes),
        ("PUT /books", b"[" + fields + b"]"),
        ("PATCH /books", repeated(b"{}", 2_500_000)),
        ("PATCH /books/a", unknown_fields(20_000)),
        ("PUT /users/a", unknown_fields(20_000)),
        ("POST /admin/retrain", unknown_fields(20_000)),
    ]:
        assert "JSON" in refusal(server.request(*route.split(), content=body), 413)


def test_many_mistakes_get_a_short_answer(server):
    for route, count in ("POST /interactions", 10_000), ("PUT /books", 1000):
        detail = refusal(server.request(*route.split(), content=repeated(b"1", count)))
        assert detail == "0: Input should be an object"
    assert "9,000 fields" in refusal(server.put("/users/a", content=unknown_fields(9000)))
    assert "0.tags" in refusal(server.put("/books", content=b'[{"book_id":"a","tags":%s}]' % repeated(b"[]", 490_000)))


def test_the_fullest_valid_bodies_are_taken(server):
    names, punctuation = [f"name {number}" for number in range(200)], '\\",:[{'
    books = [{"book_id": f"b{n}", "tags": names[:40], "description": punctuation * 400} for n in range(1000)]
    assert server.put("/books", json=books).status_code == 200
    read = {"book_id": "b0", "kind": "read", "rating": 4, "timestamp": "2020-01-01T00:00:00+00:00"}
    reads = [read | {"user_id": f"{punctuation}{number}"} for number in range(10_000)]
    assert server.post("/interactions", json=reads).json() == {"accepted": 10_000}
    profile = dict.fromkeys(("languages", "favourite_genres", "excluded_genres"), names)
    assert server.put("/users/a", json=profile).status_code == 200
    filters = {
        name: ["," * 1000] * 50 for name in ("genre", "exclude_genre", "author", "language", "tag", "exclude_tag")
    }
    fullest = filters | {"books": ["[" * 200] * 500, "exclude": [":" * 200] * 1000}
    assert refusal(server.post("/recommend", json=fullest), 503) == refusal(server.post("/recommend", json={}), 503)


def test_console_forms_are_limited(server):
    assert server.post("/console/login", data={"key": ADMIN_KEY}).status_code == 303
    assert server.post("/console/book", data={"title": "&" * MIB}).status_code == 413
    assert "fields" in refusal(server.post("/console/book", data=dict.fromkeys(map(str, range(500)), "")), 400)
    assert "files" in refusal(server.post("/console/upload", files=[("file", b"x")] * 500), 400)
    assert "64KB" in refusal(server.post("/console/upload", data={"scale": "x" * 10**5}, files={"file": b"x"}), 400)


def test_an_early_refusal_reaches_a_client_that_asked_to_close(server):
    request = head("POST /recommend", f"Content-Length: {30 * MIB}", "Connection: close")
    with opened(server, request + bytes(30 * MIB)) as connection:
        assert status_on(connection) == 413
        assert connection.recv(1) == b""


@pytest.mark.parametrize(
    ("start", "piece", "mebibytes", "status"),
    [
        (b"GET /health/live HTTP/1.1\r\n", b"X: " + b"x" * 8000 + b"\r\n", 350, 431),
        (b"GET /health/live HTTP/1.1\r\nX: ", b"x", 0.15, 431),
        (b"GET /health/live HTTP/1.1\r\n", b"X:\r\n", 0.002, 431),
        (b"GET /", b"x", 1, 414),
        (head("POST /recommend", CHUNKED) + b"2\r\n{}\r\n0\r\nX: ", b"x", 1, 431),
        (head("POST /recommend", CHUNKED) + b"2;x=", b"x", 1, 431),
        (head("POST /recommend", CHUNKED), b"1;x=" + b"x" * 1000 + b"\r\n \r\n", 1, 431),
        (b"\x16\x03\x01", b"x", 1, 400),
    ],
    ids=["headers", "one header", "tiny headers", "url", "trailer", "extension", "extensions", "not http"],
)
def test_oversized_headers_are_refused(server, start, piece, mebibytes, status):
    block = piece * int(min(mebibytes, 1) * MIB / len(piece))
    with opened(server, start) as connection:
        for _ in range(max(1, int(mebibytes))):
            connection.sendall(block)
        connection.sendall(b"\r\n\r\n")
        assert status_on(connection) == status


def test_a_long_url_and_tiny_chunks_are_taken_on_one_connection(server):
    with opened(server) as connection:
        for _ in range(3):
            connection.sendall(
                head("GET /books?" + "&".join(["exclude=" + "x" * 200] * 310), "Cookie: " + "x" * 50_000)
            )
            assert status_on(connection) == 200
        connection.sendall(head("PUT /users/b", CHUNKED) + b"1\r\n \r\n" * 50_000 + b"2\r\n{}\r\n0\r\n\r\n")
        assert status_on(connection) == 200


def test_stalled_large_bodies_share_a_limit(server):
    with ExitStack() as stack:
        request = head("POST /recommend", f"Content-Length: {MIB}", key=PUBLIC_KEY) + b" " * (MIB - 1)
        connections = [stack.enter_context(opened(server, request)) for _ in range(500)]
        assert status_on(readable(connections, 5)[0]) == 503
        assert "n: " in refusal(server.post("/recommend", json={"n": 0}))
    eventually(lambda: server.post("/recommend", content=b" " * 500_000 + b'{"n":0}').status_code == 422)


def test_slow_clients_are_closed_and_a_slow_upload_is_not(plain):
    """One test, since each kind of connection takes the whole deadline."""

    def drip(data, piece, status):
        with opened(server, data) as connection, suppress(ConnectionError):
            for _ in range(100):
                if status and readable([connection], 0):
                    assert status_on(connection) == status
                    status = None
                connection.sendall(piece)
                time.sleep(0.2)
            pytest.fail("The connection is still open.")
        assert status is None

    def upload():
        with opened(server, head("POST /admin/imports/books", f"Content-Length: {UPLOAD}")) as connection:
            for _ in range(55):
                connection.sendall(bytes(1024))
                time.sleep(0.2)
            connection.sendall(bytes(UPLOAD - 55 * 1024))
            return status_on(connection)

    def still_open(connection):
        ports = [peer.raddr.port for peer in psutil.Process(server.process.pid).net_connections() if peer.raddr]
        return connection.getsockname()[1] in ports

    half_body = head("POST /interactions", "Content-Length: 9999") + b"[{"
    half_form = head("POST /console/login", FORM, "Content-Length: 99") + b"key="
    low_limit = ("sh", "-c", 'ulimit -Sn 256 && exec "$@"', "sh")
    with capped(plain, prefix=low_limit) as server, ExitStack() as stack, ThreadPoolExecutor(4) as pool:
        uploaded = pool.submit(upload)
        drips = [
            pool.submit(drip, b"GET /health/live HTTP/1.1\r\nX: ", b"x", 408),
            pool.submit(drip, half_body, b" ", 408),
            pool.submit(drip, head("POST /interactions", f"Content-Length: {10**9}"), bytes(10_000), 413),
        ]
        deaf = stack.enter_context(opened(server, head("GET /docs") + head("GET /openapi.json") * 2000))
        silent = [stack.enter_context(opened(server)) for _ in range(200)]
        begun = [stack.enter_context(opened(server, data)) for data in [b"GET /hea", half_body, half_form] * 100]
        for data in half_body, half_form, head("GET /books") * 3:
            opened(server, data).close()
        assert server.get("/health/live").status_code == 200
        assert still_open(deaf)

        assert {connection.recv(1) for connection in silent} == {b""}
        assert {(status_on(connection), connection.recv(1)) for connection in begun} == {(408, b"")}
        assert uploaded.result() == 202
        for future in drips:
            future.result()
        eventually(lambda: not still_open(deaf))


def test_two_workers_stop_cleanly_with_connections_open(plain):
    with capped(plain, "--workers", 2) as server, ExitStack() as stack:
        with opened(server, head("GET /health/live", "X: " + "x" * MIB)) as connection:
            assert status_on(connection) == 431
        for data in b"", b"GET /hea", head("GET /openapi.json") * 2000:
            stack.enter_context(opened(server, data))
        sending = []
        for line in "POST /interactions", "POST /console/login":
            request = head(line, FORM, "Content-Length: 99", "Expect: 100-continue")
            sending.append(stack.enter_context(opened(server, request)))
            assert sending[-1].recv(100).startswith(b"HTTP/1.1 100")
        server.process.terminate()
        assert [status_on(connection) for connection in sending] == [503, 503]
        stack.close()
        server.process.wait(20)


def test_the_public_key_is_limited_by_default_for_each_forwarded_address(server):
    def ask(address, key=PUBLIC_KEY):
        return server.get("/books/none", headers=bearer(key) | {"X-Forwarded-For": address, "Origin": PAGE})

    with opened(server) as connection:
        taken, request = 0, head("GET /books?x=", "X-Forwarded-For: 192.0.2.1", key=PUBLIC_KEY)
        while connection.sendall(request) or status_on(connection) != 429:
            taken += 1
            assert taken < 20_000
    assert taken >= 2000
    assert ask("192.0.2.2").status_code == ask("192.0.2.1", API_KEY).status_code == 404


def test_a_page_can_read_its_429(tmp_path, connect):
    client = connect(Installation(tmp_path / "home", public_rate=0.01, cors_origins=f"{PAGE}/catalogue/"))
    first, second = (client.get("/books", headers=bearer(PUBLIC_KEY) | {"Origin": PAGE}) for _ in range(2))
    assert first.status_code == 200
    assert "FAIRSHELF_PUBLIC_RATE" in refusal(second, 429)
    assert 0 < int(second.headers["Retry-After"]) <= 100
    assert second.headers["Access-Control-Allow-Origin"] == PAGE
    assert second.headers["Access-Control-Expose-Headers"] == "Retry-After"
    assert {client.get("/books", headers=bearer(key)).status_code for key in [API_KEY, ADMIN_KEY] * 2} == {200}


def test_buckets_refill_cover_a_network_and_are_forgotten():
    def admitted(address):
        for count in range(100):
            try:
                limiter.admit(address)
            except RateLimitError:
                return count
        return 100

    now = 0
    limiter = RateLimiter(2, most_clients=3, now=lambda: now)
    assert [admitted(address) for address in ("2001:db8::1", "2001:db8::2:1", "2001:db8:0:1::1")] == [20, 0, 20]
    assert [admitted(address) for address in ("192.0.2.1", "::ffff:192.0.2.1")] == [20, 0]
    now = 3
    assert admitted("192.0.2.1") == 6
    assert [admitted(address) for address in ("::ffff:192.0.2.2", "2001:db8::1")] == [20, 20]
    now = 1000
    assert admitted("192.0.2.1") == 20
    limiter = RateLimiter(0)
    assert admitted("192.0.2.1") == 100


def test_origins_are_spelled_as_browsers_send_them(server):
    assert server.get("/books", headers={"Origin": PAGE}).headers["Access-Control-Allow-Origin"] == PAGE
    typed = "HTTP://A.example:80/x?y, https://a.example:8443/ http://[::1]:3000/,https://bücher.example,*"
    assert Settings(cors_origins=typed).cors_origins.split() == [
        "http://a.example",
        "https://a.example:8443",
        "http://[::1]:3000",
        "https://xn--bcher-kva.example",
        "*",
    ]
    for origin in "localhost:3000", "https://", "https://*.example", "https://a.example:port":
        with pytest.raises(ValueError, match="Write each origin like"):
            Settings(cors_origins=origin)


def test_an_origin_with_no_scheme_stops_the_start(tmp_path):
    message = Installation(tmp_path / "home", cors_origins="library.example").run("keys", status=1)
    assert "FAIRSHELF_CORS_ORIGINS: 'library.example' has no scheme" in message
