import itertools
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairshelf.domain.records import Interaction
from fairshelf.store import histories, interactions
from fairshelf_model.library import Kind
from tests.support.calls import get, post, refusal

GOOD = {"user_id": "ada", "book_id": "matilda", "rating": 4}
EVENT = st.sampled_from([{"kind": "view"}, {"kind": "want"}, {"kind": "dismiss"}, {}, {"rating": 2}, {"rating": 4.5}])


def test_one_bad_entry_stores_nothing(client):
    for change, cause in [
        ({"rating": 6}, "1.rating"),
        ({"rating": float("nan")}, "1.rating"),
        ({"rating": True}, "1.rating"),
        ({"kind": "want"}, "only the kind read"),
        ({"ratting": 3}, "ratting: is not a known field"),
        ({"timestamp": "2999-01-01"}, "future"),
        ({"timestamp": "0001-01-01T00:00:00+01:00"}, "before the year 1000"),
        ({"timestamp": "9999-12-31T23:59:59-01:00"}, "future"),
        ({"timestamp": "20261201"}, "write a date as"),
        ({"user_id": "a\x00b"}, "control"),
        ({"user_id": "\ud800"}, "JSON"),
        ({"book_id": "matildaa"}, "'matildaa'"),
    ]:
        assert cause in refusal(client.post("/interactions", content=json.dumps([GOOD, GOOD | change])))
    assert get(client, "/users/ada/bias")["rating_count"] == 0


@pytest.mark.parametrize("chunked", [False, True])
def test_a_huge_body_is_refused(plain, connect, chunked):
    body = b" " * (9 * 2**20)
    assert "8 MiB" in refusal(connect(plain).post("/interactions", content=iter([body]) if chunked else body), 413)


def test_the_same_rating_fifteen_times_at_once_is_one_vote(client):
    with ThreadPoolExecutor(15) as pool:
        list(pool.map(lambda _: post(client, "ada", "matilda", rating=5), range(15)))
    assert get(client, "/users/ada/bias")["rating_count"] == 1


def test_a_refused_post_takes_nothing_from_those_that_share_its_commit(client):
    def status(number):
        events = [{"user_id": f"crowd-{number}", "book_id": book} for book in ("matilda", "holes", "missing")]
        return client.post("/interactions", json=events[: 2 + number % 2]).status_code

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(status, range(48))) == [200, 422] * 24
    assert [len(get(client, f"/users/crowd-{number}/interactions")["items"]) for number in range(48)] == [2, 0] * 24


def test_the_result_does_not_depend_on_the_order_of_arrival(database):
    names = (f"reader-{number}" for number in itertools.count())

    @given(st.lists(EVENT, min_size=1, max_size=6).flatmap(lambda events: st.permutations(list(enumerate(events, 1)))))
    def check(arrivals):
        user_id = next(names)
        for day, fields in arrivals:
            with database.write() as connection:
                event = Interaction(user_id=user_id, book_id="b", timestamp=f"2024-01-0{day}", **fields)
                interactions.record(connection, database.erasures, [interactions.Post([event])])
        with database.read() as connection:
            history = histories.of_users(connection, [user_id])[0].history
        events = [fields for _, fields in sorted(arrivals, key=lambda arrival: arrival[0])]
        kinds = [fields.get("kind", "read") for fields in events if fields.get("kind") != "view"] or ["view"]
        assert history.kinds.tolist() == [Kind[kinds[-1].upper()]]
        assert history.ratings().stars.tolist() == [fields["rating"] for fields in events if "rating" in fields][-1:]

    check()


def test_times_a_little_ahead_keep_their_order_and_a_timeless_event_follows_them(store, empty, connect):
    client, now = connect(empty), datetime.now(UTC).replace(tzinfo=None)
    newer, older = ((now + timedelta(hours=hours)).isoformat() for hours in (9, 8))
    post(client, "ada", "b", rating=5, timestamp=newer)
    post(client, "ada", "b", rating=1, timestamp=older)
    store.load("interactions", f"user_id,book_id,rating,timestamp\nada,b,2,{older}\n")
    assert store.history("ada")["b"].rating == 5
    post(client, "ada", "b", rating=3)
    post(client, "ada", "b", rating=5, timestamp=newer)
    assert store.history("ada")["b"].rating == 3
