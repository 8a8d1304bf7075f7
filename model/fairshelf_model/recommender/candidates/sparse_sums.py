"""Kernels that sum rows of a sparse table, shared by the sources and the features.

`sums` and `places` are working arrays with an entry for each column. They are zero before and after each kernel.
"""

import numpy as np

from fairshelf_model.arrays import Csr, Floats, Ints, Mask
from fairshelf_model.kernels import kernel
from fairshelf_model.top_k import top_k


@kernel()
def row_sums(rows: Ints, weights: Floats, table: Csr, sums: Floats) -> tuple[Ints, Floats]:
    """Returns the columns and values of the weighted sum of these rows. Weights and values must be positive."""
    link_count = 0
    for row in rows:
        link_count += table.offsets[row + 1] - table.offsets[row]
    columns, size = np.empty(link_count, np.int32), 0
    for own, row in enumerate(rows):
        for link in range(np.uint64(table.offsets[row]), np.uint64(table.offsets[row + 1])):
            column = columns[size] = np.uint32(table.columns[link])
            size += sums[column] == 0
            sums[column] += weights[own] * table.values[link]
    totals = np.empty(size, np.float32)
    for place in range(size):
        totals[place], sums[columns[place]] = sums[columns[place]], 0
    return columns[:size], totals


@kernel()
def row_products(own: Ints, weights: Floats, rows: Ints, table: Csr, sums: Floats) -> Floats:
    """Returns the inner product of each of `rows` with the weighted sum of the rows in `own`."""
    columns, totals = row_sums(own, weights, table, sums)
    for place, column in enumerate(columns):
        sums[column] = totals[place]
    products = np.empty(len(rows), np.float32)
    for place, row in enumerate(rows):
        product = np.float32(0)
        for link in range(np.uint64(table.offsets[row]), np.uint64(table.offsets[row + 1])):
            product += sums[np.uint32(table.columns[link])] * table.values[link]
        products[place] = product
    for column in columns:
        sums[column] = 0
    return products


@kernel()
def best_new(books: Ints, scores: Floats, found: Ints, count: int, allowed: Mask, withheld: Mask, places: Ints) -> Ints:
    """Returns the `count` best of `books` that are allowed, not withheld and not yet in `found`."""
    for book in found:
        places[book] = 1
    kept = np.empty(len(books), np.float32)
    for place, book in enumerate(books):
        is_open = allowed[book] and not places[book] and not (len(withheld) and withheld[book])
        kept[place] = scores[place] if is_open else -np.inf
    for book in found:
        places[book] = 0
    best = top_k(kept, count)
    for place in range(len(best)):
        best[place] = books[best[place]]
    return best


@kernel()
def link_sums(seeds: Ints, weights: Floats, books: Ints, links: Csr, withheld: Mask, places: Ints) -> Floats:
    """Returns a row for each channel, summed over the seeds, then a row for the strongest link in the first."""
    for place, book in enumerate(books):
        places[book] = 0 if len(withheld) and withheld[book] else place + 1
    most_links = 0
    for book in seeds:
        most_links = max(most_links, links.offsets[book + 1] - links.offsets[book])
    channels, useful = links.values.shape[1], np.empty(most_links + 1, np.uint64)
    sums = np.zeros((channels + 1, len(books)), np.float32)
    for own, book in enumerate(seeds):
        # Picking out the links to candidates by arithmetic avoids a branch that no processor could predict.
        weight, size = weights[own], np.uint32(0)
        for link in range(np.uint64(links.offsets[book]), np.uint64(links.offsets[book + 1])):
            useful[size] = link
            size += np.uint32(places[np.uint32(links.columns[link])] != 0)
        for link in useful[:size]:
            column = np.uint32(places[np.uint32(links.columns[link])] - 1)
            for channel in range(channels):
                sums[channel, column] += weight * links.values[link, channel]
            sums[channels, column] = max(sums[channels, column], weight * links.values[link, 0])
    for book in books:
        places[book] = 0
    return sums


@kernel()
def strongest_links(own: Ints, floors: Floats, books: Ints, links: Csr, channel: int, rival: int, places: Ints) -> Ints:
    """Returns the book in `own` with the strongest link, in the first channel, to each of `books`, or -1.

    A link counts only if its value in `channel` reaches that book's entry in `floors`, and its strength is at
    least its value in the `rival` channel.
    """
    sources, strengths = np.full(len(books), -1), np.zeros(len(books))
    for place, book in enumerate(books):
        places[book] = place + 1
    for source, floor in zip(own, floors):  # noqa: B905
        for link in range(links.offsets[source], links.offsets[source + 1]):
            place, strength = places[links.columns[link]] - 1, links.values[link, 0]
            counts = links.values[link, channel] >= floor and strength >= links.values[link, rival]
            if place >= 0 and counts and strength > strengths[place]:
                sources[place], strengths[place] = source, strength
    for book in books:
        places[book] = 0
    return sources
