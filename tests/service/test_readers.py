import numpy as np

from tests.support.calls import get, ids, post, recommended, refusal


def test_a_history_is_paged_newest_first_and_can_be_trimmed(empty, connect):
    client = connect(empty)
    for day in range(1, 8):
        post(client, "ada", f"b{day}", timestamp=f"2024-01-0{min(day, 5)}")
    first = get(client, "/users/ada/interactions", n=2)
    rest = get(client, "/users/ada/interactions", cursor=first["next_cursor"])
    assert (ids(first) + ids(rest), rest["next_cursor"]) == ([f"b{day}" for day in range(7, 0, -1)], None)
    refusal(client.get("/users/bob/interactions", params={"cursor": first["next_cursor"]}))
    client.delete("/users/ada/interactions/b7")
    assert [ids(get(client, f"/users/ada/interactions/{book}")) for book in ("b6", "b7")] == [["b6"], []]
    client.put("/users/ada", json={"birth_year": 2015})
    client.delete("/users/ada/interactions")
    held = get(client, "/users/ada/export")
    assert (held["interactions"], held["profile"]["birth_year"]) == ([], 2015)


def test_an_erased_reader_is_gone_at_once_from_answers_files_and_new_bundles(trained, connect, write):
    client, before = (
        connect(trained),
        write("user_id,book_id,rating,timestamp\nsecret-ada,holes,1,\nsecret-ada,wonder,1,2024-01-01\n"),
    )
    count = get(client, "/books/holes/debiased-rating")["rating_count"]
    trained.run("import", "interactions", before)
    client.put("/users/secret-ada", json={"birth_year": 2015})
    assert len(get(client, "/users/secret-ada/export")["interactions"]) == 2

    assert client.delete("/users/secret-ada").status_code == 204
    assert get(client, "/books/holes/debiased-rating")["rating_count"] == count
    assert "2 rows of erased readers" in trained.run("import", "interactions", before)
    post(client, "secret-ada", "holes", timestamp="2024-01-01")
    refusal(client.get("/users/secret-ada"), 404)
    assert get(client, "/recommend/secret-ada")["source"] == "popular"

    trained.run("train")
    old, new = sorted((trained.home / "models").iterdir())
    for name in ("model.ratings.counted.readers.npy", "model.recommender.popularity.npy"):
        np.testing.assert_array_equal(np.load(old / name), np.load(new / name))


def test_a_reader_of_twenty_thousand_books_gets_exactly_the_rest(plain, write, connect):
    plain.run("import", "books", write("book_id\n" + "".join(f"b{n}\n" for n in range(20_012))))
    plain.run("import", "interactions", write("user_id,book_id\n" + "".join(f"all,b{n}\n" for n in range(20_000))))
    plain.run("train", "--config", '{"recommender": {"network": {"dimensions": 8}}}')
    assert sorted(recommended(connect(plain), "all", n=50)) == [f"b{n}" for n in range(20_000, 20_012)]
