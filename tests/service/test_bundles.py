from tests.support.calls import get, refusal


def test_a_bundle_is_plain_data(trained):
    (folder,) = (trained.home / "models").iterdir()
    assert {path.suffix for path in folder.iterdir()} == {".npy", ".json", ".faiss"}


def test_a_damaged_bundle_is_refused_by_name(trained, connect):
    (folder,) = (trained.home / "models").iterdir()
    (folder / "books.faiss").write_bytes((folder / "books.faiss").read_bytes()[:-1])
    client = connect(trained)
    assert "books.faiss does not match" in refusal(client.get("/recommend/reader-1"), 503)
    assert "books.faiss does not match" in refusal(client.post(f"/admin/models/{folder.name}/activate"), 409)
    assert get(client, "/health/live")["model_version"] is None
