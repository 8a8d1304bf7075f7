"""Upgrades an older bundle's JSON tree to the current format as it is read. The files never change.

The values here are those that each format's release used. They are literals because the current ones may change.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

Tree = dict[str, Any]

_INPUTS_OF_FORMAT_1 = (
    "co_read co_read_twice co_read_share co_read_walk regression co_read_best graph_broad graph_narrow graph_loyalty"
    " nearness embedding history history_popularity"
    " popularity quality entities reader_size pull strongest_pull entity_loyalty entity_popularity"
)


def _from_format_1(tree: Tree) -> None:
    recommender, ratings = tree["recommender"], tree["ratings"]
    if recommender["ranker"]:
        recommender["ranker"]["inputs"] = _INPUTS_OF_FORMAT_1.split()
    recommender["constants"] = {
        "shortlist": 128,
        "latest_likes": 500,
        "latest_dislikes": 200,
        "aversion": 4.0,
        "favourite_boost": 20.0,
        "new_book_credit": 1.2,
        "close_tie": 0.1,
        "share_damping": 5,
        "degree_damping": 0.35,
        "usual_loyalty": 0.1,
    }
    tree["feedback"] = {
        "of_kind": np.array([0.25, 0.7, -0.4, 1.0]),
        "of_stars": np.array([-1.0, 0.3, 0.8, 1.0, 1.2]),
        "share_of_bias": np.array([0.3, 1.0, 1.0, 1.0, 0.5]),
        "largest_bias": 1.5,
    }
    tree["most_read"] = [np.zeros(0, np.int32)] * 2
    tree["demand"]["constants"] = {"half_life": 30 * 86_400, "undated_weight": 0.05}
    ratings["tally"]["record_bands"] = [5, 15, 50]
    ratings["raters"]["constants"] = {"spread_prior_ratings": 20, "most_precision": 1.4, "ratings_to_half_trust": 0.25}
    ratings["books"]["constants"] = {
        "seasoned_prior_votes": 30,
        "tolerated_excess": 1.3,
        "tolerated_deviations": 2.0,
        "capping_passes": 3,
        "misfit_variance": 0.02**2,
    }


def _from_format_2(tree: Tree) -> None:
    recommender, embeddings = tree["recommender"], tree["recommender"]["embeddings"]
    for node, old, new in (
        (tree, "demand", "trending"),
        (tree["ratings"], "tally", "vote_sums"),
        (recommender, "book_facts", "book_features"),
        (embeddings, "pull", "pooling_weights"),
        *((layer, "heard_by_books", "book_messages") for layer in embeddings.get("layers", [])),
    ):
        if old in node:
            node[new] = node.pop(old)
    renamed = {"pull": "incoming_links", "strongest_pull": "strongest_link"}
    recommender["book_feature_names"] = [renamed.get(name, name) for name in _INPUTS_OF_FORMAT_1.split()[-8:]]
    if ranker := recommender["ranker"]:
        ranker["inputs"] = [renamed.get(name, name) for name in ranker["inputs"]]
    recommender["sources"] = {"nearest": 0.5, "paths": 0.5} if ranker else {"nearest": 2.0}
    recommender["tables"] = {}


def _from_format_3(tree: Tree) -> None:
    tree["recommender"]["constants"] |= {"fade_days": None, "normalised_names": False}


UPGRADES: dict[int, Callable[[Tree], None]] = {1: _from_format_1, 2: _from_format_2, 3: _from_format_3}
"""Maps each format number to the function that upgrades it to the next."""
