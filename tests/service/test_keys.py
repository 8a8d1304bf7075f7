import re
import stat

from tests.support.calls import refusal
from tests.support.installation import ADMIN_KEY, API_KEY, PUBLIC_KEY, Installation, bearer


def least_key(method, path):
    """The contract's rule, written out again so that a route on the wrong router fails here."""
    if path.startswith("/health/"):
        return None
    if path.startswith("/admin") or (path.startswith("/books") and method != "GET"):
        return ADMIN_KEY
    return API_KEY if "{user_id}" in path or path in ("/interactions", "/metrics") else PUBLIC_KEY


def test_every_route_needs_its_key(plain, connect):
    client, ladder = connect(plain), [None, PUBLIC_KEY, API_KEY, ADMIN_KEY]
    del client.headers["Authorization"]
    routes = [route for route in client.app.routes if not route.path.startswith(("/docs", "/openapi", "/console"))]
    assert len(routes) >= 10
    for route in routes:
        for method in route.methods:
            for key in ladder:
                response = client.request(method, re.sub("{.*?}", "x", route.path), headers=bearer(key or "wrong"))
                opens = ladder.index(key) >= ladder.index(least_key(method, route.path))
                assert (response.status_code not in (401, 403)) == opens, (method, route.path, key)


def test_unset_keys_are_generated_for_the_owner_alone(tmp_path):
    installation = Installation(tmp_path / "home", admin_key=None, api_key="", public_key=None)
    with installation.serve() as client:
        keys = dict(line.split("=") for line in installation.run("keys").splitlines())
        assert "fairshelf keys" in refusal(client.get("/admin/models", headers={"Authorization": "Bearer"}), 401)
        assert client.get("/admin/models", headers=bearer(keys["FAIRSHELF_ADMIN_KEY"])).status_code == 200
        assert client.get("/admin/models", headers=bearer(keys["FAIRSHELF_API_KEY"])).status_code == 403
    log = client.log.read_text()
    assert "fairshelf keys" in log
    assert not any(key in log for key in keys.values())
    assert {stat.S_IMODE((installation.home / name).stat().st_mode) for name in ("keys.json", "fairshelf.db")} == {
        0o600
    }


def test_an_old_and_a_new_key_can_overlap(tmp_path, connect):
    client = connect(Installation(tmp_path / "home", admin_key="old-key, new-key"))
    assert [client.get("/admin/models", headers=bearer(key)).status_code for key in ("old-key", "new-key", "key")] == [
        200,
        200,
        401,
    ]


def test_one_key_cannot_be_both_public_and_private(tmp_path):
    assert "same key" in Installation(tmp_path / "home", public_key=ADMIN_KEY).run("keys", status=1)
