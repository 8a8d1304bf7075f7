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
def row_products(
    own: Ints, weights: Floats, books: Ints, table: Csr, column_weights: Floats | None, places: Ints
) -> Floats:
    """Returns the inner products of each of `books` with the weighted sum of `own`, all being rows of `table`.

    There is a row for each row of `weights`, and within that for each column of `column_weights`.
    """
    link_count, kinds = 1, 1 if column_weights is None else column_weights.shape[1]
    for book in own:
        link_count += table.offsets[book + 1] - table.offsets[book]
    columns, sums, size = np.empty(link_count, np.uint32), np.zeros((len(weights), link_count), np.float32), 0
    for rank, book in enumerate(own):
        for link in range(np.uint64(table.offsets[book]), np.uint64(table.offsets[book + 1])):
            column = np.uint32(table.columns[link])
            if not places[column]:
                columns[size], places[column] = column, size + 1
                size += 1
            for way in range(len(weights)):
                sums[way, np.uint32(places[column])] += weights[way, rank] * table.values[link]
    products = np.zeros((len(weights) * kinds, len(books)), np.float32)
    for place, book in enumerate(books):
        for link in range(np.uint64(table.offsets[book]), np.uint64(table.offsets[book + 1])):
            column = np.uint32(table.columns[link])
            if places[column]:
                slot = np.uint32(places[column])
                for kind in range(kinds):
                    value = table.values[link]
                    if column_weights is not None:
                        value *= column_weights[column, kind]
                    for way in range(len(weights)):
                        products[way * kinds + kind, place] += sums[way, slot] * value
    for column in columns[:size]:
        places[column] = 0
    return products


@kernel()
def best_new(books: Ints, scores: Floats, found: Ints, count: int, allowed: Mask, withheld: Mask, places: Ints) -> Ints:
    """Returns the `count` best of `books` that are allowed, not withheld and not yet in `found`."""
    for book in found:
        places[book] = 1
    kept = np.empty(len(books), np.float32)
    for place, book in enumerate(books):
        is_open = book < len(allowed) and allowed[book] and not places[book] and not (len(withheld) and withheld[book])
        kept[place] = scores[place] if is_open else -np.inf
    for book in found:
        places[book] = 0
    best = top_k(kept, count)
    for place in range(len(best)):
        best[place] = books[best[place]]
    return best


@kernel()
def link_sums(seeds: Ints, weights: Floats, books: Ints, links: Csr, withheld: Mask, places: Ints) -> Floats:
    """For each row of `weights`, returns each channel's sum over the seeds, then the strongest link in the first."""
    for place, book in enumerate(books):
        places[book] = 0 if len(withheld) and withheld[book] else place + 1
    most_links = 0
    for book in seeds:
        most_links = max(most_links, links.offsets[book + 1] - links.offsets[book])
    channels, useful = links.values.shape[1], np.empty(most_links + 1, np.uint64)
    sums = np.zeros((len(weights), channels + 1, len(books)), np.float32)
    for own, book in enumerate(seeds):
        # Picking out the links to candidates by arithmetic avoids a branch that no processor could predict.
        size = np.uint32(0)
        for link in range(np.uint64(links.offsets[book]), np.uint64(links.offsets[book + 1])):
            useful[size] = link
            size += np.uint32(places[np.uint32(links.columns[link])] != 0)
        for way, weight in enumerate(weights[:, own]):
            for link in useful[:size]:
                column = np.uint32(places[np.uint32(links.columns[link])] - 1)
                for channel in range(channels):
                    sums[way, channel, column] += weight * links.values[link, channel]
                sums[way, channels, column] = max(sums[way, channels, column], weight * links.values[link, 0])
    for book in books:
        places[book] = 0
    return sums.reshape(len(weights) * (channels + 1), len(books))


@kernel()
def strongest_links(own: Ints, floors: Floats, books: Ints, links: Csr, channel: int, places: Ints) -> Ints:
    """Returns the book in `own` with the strongest link, in the first channel, to each of `books`, or -1.

    A link counts only if its value in `channel` reaches that book's entry in `floors`.
    """
    sources, strengths = np.full(len(books), -1), np.zeros(len(books))
    for place, book in enumerate(books):
        places[book] = place + 1
    for source, floor in zip(own, floors):  # noqa: B905
        for link in range(links.offsets[source], links.offsets[source + 1]):
            place, strength = places[links.columns[link]] - 1, links.values[link, 0]
            if place >= 0 and links.values[link, channel] >= floor and strength > strengths[place]:
                sources[place], strengths[place] = source, strength
    for book in books:
        places[book] = 0
    return sources
