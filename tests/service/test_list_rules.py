"""Random writes, edits, merges, hides, retrains and rollbacks, against a brute-force model of the list rules."""

import random
from datetime import UTC, datetime

from tests.support.calls import get, ids, post

GENRES, TAGS, USERS = ["fantasy", "poetry", "science"], ["north", "south"], ["ada", "bob", "cy"]


class World:
    def __init__(self, installation, client, seed):
        self.installation, self.client, self.random = installation, client, random.Random(seed)
        self.books, self.work, self.kinds, self.stars, self.ages, self.versions = {}, {}, {}, {}, {}, []

    def call(self, method, path, **options):
        response = self.client.request(method, path, **options)
        assert response.is_success, response.text

    def pick(self):
        return self.random.choice(sorted(self.books))

    def editions(self, book):
        return [other for other in self.books if self.work[other] is self.work[book]]

    def put(self):
        book, low = f"b{self.random.randrange(60)}", self.random.choice([None, 3, 7, 12])
        self.books[book] = {
            "genres": self.random.sample(GENRES, self.random.randrange(3)),
            "tags": self.random.sample(TAGS, self.random.randrange(3)),
            "authors": [f"Author {self.random.randrange(9)}"],
            "min_age": low,
            "max_age": low and self.random.choice([None, low + 4]),
            "hidden": self.random.random() < 0.1,
        }
        self.work.setdefault(book, object())
        self.call("PUT", f"/books/{book}", json=self.books[book])

    def interact(self):
        pair, kind = (
            (self.random.choice(USERS), self.pick()),
            self.random.choice(["read", "read", "want", "view", "dismiss"]),
        )
        stars = self.random.randint(1, 5) if kind == "read" else None
        post(self.client, *pair, kind=kind, rating=stars)
        if kind != "view":
            self.kinds[pair] = kind
        if stars:
            self.stars[pair] = stars

    def forget(self, gone):
        for table in (self.kinds, self.stars):
            for pair in [pair for pair in table if gone(*pair)]:
                del table[pair]

    def remove(self):
        user, book = self.random.choice(USERS), self.pick()
        self.call("DELETE", f"/users/{user}/interactions/{book}")
        self.forget(lambda reader, other: reader == user and other in self.editions(book))

    def merge(self):
        book, other = self.pick(), self.pick()
        self.call("POST", f"/books/{book}/merge", json={"editions": [other]})
        self.work |= dict.fromkeys(self.editions(other), self.work[book])

    def split(self):
        book = self.pick()
        self.call("POST", f"/books/{book}/split")
        self.work[book] = object()

    def delete(self):
        book = self.pick()
        self.call("DELETE", f"/books/{book}?with_interactions=true")
        del self.books[book], self.work[book]
        self.forget(lambda _, other: other == book)

    def set_age(self):
        user = self.random.choice(USERS)
        self.ages[user] = self.random.choice([5, 8, 13, 40])
        self.call("PUT", f"/users/{user}", json={"birth_year": datetime.now(UTC).year - self.ages[user] - 1})

    def retrain(self):
        self.versions.append(self.installation.run("train").split()[1])
        self.call("POST", f"/admin/models/{self.versions[-1]}/activate")

    def roll_back(self):
        self.call("POST", f"/admin/models/{self.random.choice(self.versions)}/activate")

    def qualifies(self, book, user, filters):
        """Whether a list may name this edition."""
        group = self.editions(book)
        facts = [self.books[each] for each in group]
        genres = {genre for each in facts for genre in each["genres"]}
        lows, highs = ([each[name] for each in facts if each[name]] for name in ("min_age", "max_age"))
        ages = [age for age in (self.ages.get(user), filters.get("age")) if age and age < 18]
        return (
            not any(each["hidden"] for each in facts)
            and not any((user, each) in self.kinds or each == filters.get("exclude") for each in group)
            and all(lows and max(lows) <= age <= min(highs, default=99) for age in ages)
            and not (ages and self.books[book]["min_age"] is None)
            and filters.get("genre") in (*genres, None)
            and filters.get("exclude_genre") not in genres
            and filters.get("tag") in (*self.books[book]["tags"], None)
        )

    def check(self):
        user, seed, n = self.random.choice(USERS), self.pick(), self.random.choice([3, 10, 100])
        choices = {
            "age": [4, 8, 30],
            "genre": GENRES,
            "exclude_genre": GENRES,
            "tag": TAGS,
            "exclude": sorted(self.books),
        }
        filters = {name: self.random.choice(values) for name, values in choices.items() if self.random.random() < 0.25}
        named = [book for book in self.books if self.qualifies(book, user, filters)]
        for path in (f"/recommend/{user}", "/books/top", "/books", f"/books/{seed}/similar"):
            allowed = [book for book in named if "similar" not in path or book not in self.editions(seed)]
            offered = ids(get(self.client, path, n=n, **filters, **({} if "recommend" in path else {"user_id": user})))
            assert set(offered) <= set(allowed), (path, filters)
            assert (
                len({self.work[book] for book in offered})
                == len(offered)
                == min(n, len({self.work[book] for book in allowed}))
            )
        self.client.service.live.follow_data()
        voters = {reader for reader, book in self.stars if book in self.editions(seed)}
        assert get(self.client, f"/books/{seed}/debiased-rating")["rating_count"] == len(voters)


def test_lists_keep_their_rules_through_any_changes(empty, connect):
    world = World(empty, connect(empty), seed=7)
    for step in [world.put] * 30 + [world.interact] * 10:
        step()
    steps = {
        world.put: 6,
        world.interact: 6,
        world.remove: 2,
        world.merge: 2,
        world.split: 2,
        world.delete: 1,
        world.set_age: 1,
        world.roll_back: 1,
    }
    for _ in range(2):
        world.retrain()
        for step in world.random.choices(list(steps), list(steps.values()), k=100):
            step()
            world.check()
