"""Measures how much lists show of the reading of a rare book's one reader. The benchmarks use this too."""

import random

from tests.support.calls import get, ids, post, recommended, segment
from tests.support.installation import PUBLIC_KEY, bearer


def plant_rare_books(client, among):
    """Ten new books, each with one new reader who also has eight of these at random. Gives those eight for each."""
    generator = random.Random(0)
    shelves = {f"rare-{number}": generator.sample(among, 8) for number in range(10)}
    for rare, books in shelves.items():
        client.put(f"/books/{rare}", json={"title": rare, "authors": [f"Author of {rare}"]}).raise_for_status()
        post(client, f"reader-of-{rare}", rare, *books)
    return shelves


def measure_exposure(client, shelves, n=10):
    """For each way of asking, how many of the 80 links between a rare book and another it gives away."""
    public, popular = bearer(PUBLIC_KEY), ids(get(client, "/books/top", by="popularity", n=10))

    def similar(book):
        return ids(client.get(f"/books/{segment(book)}/similar", params={"n": n}, headers=public).json())

    def account(rare, others):
        post(client, name := f"{len(others)}-and-{rare}", rare, *others)
        return recommended(client, name, n=n)

    ways = {
        "Its similar books": similar,
        "`POST /recommend`": lambda rare: ids(
            client.post("/recommend", json={"books": [rare], "n": n}, headers=public).json()
        ),
        "An account with only that book": lambda rare: account(rare, []),
        "The same with ten popular books": lambda rare: account(rare, popular),
        "Books whose similar list holds it": lambda rare: [book for book in shelves[rare] if rare in similar(book)],
    }
    return {
        name: sum(len(set(ask(rare)) & set(books)) for rare, books in shelves.items()) for name, ask in ways.items()
    }
