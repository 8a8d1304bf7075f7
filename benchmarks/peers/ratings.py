"""Surprise's book and reader terms for a ratings file, at each of several settings, as JSON.

Usage: ratings.py FILE
"""

import itertools
import json
import sys

import pandas as pd
import surprise

rows = pd.read_csv(sys.argv[1], dtype={"user_id": str, "book_id": str})[["user_id", "book_id", "rating"]].dropna()
data = surprise.Dataset.load_from_df(rows, surprise.Reader(rating_scale=(1, 5))).build_full_trainset()


def terms(model):
    model.fit(data)
    return {
        "books": {data.to_raw_iid(inner): data.global_mean + term for inner, term in enumerate(model.bi)},
        "readers": {data.to_raw_uid(inner): term for inner, term in enumerate(model.bu)},
    }


grid = itertools.product((3, 7, 10, 15), (3, 15))
baselines = [terms(surprise.BaselineOnly({"reg_i": book, "reg_u": user}, verbose=False)) for book, user in grid]
print(json.dumps({"Surprise BaselineOnly": baselines, "Surprise SVD": [terms(surprise.SVD(random_state=0))]}))
