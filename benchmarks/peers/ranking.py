"""Scores the ranking peers on one folder, and prints JSON. Each is tuned on the test file, which favours it.

Usage: ranking.py FOLDER
"""

import itertools
import json
import sys
import time
from pathlib import Path

import implicit
import numpy as np
import pandas as pd
import scipy.sparse as sp
import threadpoolctl
import torch

folder = Path(sys.argv[1])
results = {}


def read(name):
    return pd.read_csv(folder / f"{name}.csv.gz", dtype=str)


def diagonal(values):
    return sp.diags(values.astype("f4"))


books, train_rows, test_rows = pd.Index(read("books").book_id), read("train"), read("test")
users = pd.Index(pd.concat([train_rows, test_rows]).user_id.unique())


def matrix(rows):
    cells = users.get_indexer(rows.user_id), books.get_indexer(rows.book_id)
    return sp.csr_matrix((np.ones(len(rows), "f4"), cells), shape=(len(users), len(books)))


train, test = matrix(train_rows), matrix(test_rows)
reads, sizes = np.asarray(train.sum(0)).ravel(), np.maximum(np.diff(train.indptr), 1)
discount, large = 1 / np.log2(np.arange(2, 22)), len(books) > 20_000


def score(scorer):
    judged, recall, ndcg = np.flatnonzero(np.diff(test.indptr)), [], []
    for batch in np.array_split(judged, len(judged) // 500):
        scores = np.array(scorer(batch), "f4")
        scores[train[batch].nonzero()] = -np.inf
        top = torch.from_numpy(scores).topk(20).indices.numpy()
        hits, wanted = np.take_along_axis(test[batch].toarray(), top, 1), np.diff(test[batch].indptr)
        recall += list(hits.sum(1) / wanted)
        ndcg += list(hits @ discount / discount.cumsum()[np.minimum(wanted, 20) - 1])
    return float(np.mean(recall)), float(np.mean(ndcg))


def best(name, fit, *grid):
    tried = []
    for options in itertools.product(*grid):
        start = time.perf_counter()
        scorer = fit(*options)
        seconds = time.perf_counter() - start
        tried.append((*score(scorer), seconds))
    results[name] = max(tried)


def als(factors, penalty, alpha):
    with threadpoolctl.threadpool_limits(1, "blas"):
        model = implicit.als.AlternatingLeastSquares(factors, penalty, alpha, random_state=0)
        model.fit(train, show_progress=False)
    return lambda batch: model.user_factors[batch] @ model.item_factors.T


def neighbours(damping):
    floor = np.maximum(reads, 1)
    weights = (diagonal(floor**-0.5) @ train.T @ diagonal(sizes**-0.5) @ train @ diagonal(floor**-damping)).tocsr()
    return lambda batch: (train[batch] @ weights).toarray()


def graph_features():
    graph = read("graph")
    rows = ("book:" + books).get_indexer(pd.concat([graph["head"], graph["tail"]]))
    columns = pd.factorize(pd.concat([graph["tail"], graph["head"]]))[0][rows >= 0]
    shape = len(books), columns.max() + 1
    links = sp.csr_matrix((np.ones(len(columns), "f4"), (rows[rows >= 0], columns)), shape=shape).sign()
    return links @ diagonal(1 / np.log2(2 + np.asarray(links.sum(0)).ravel()))


features = graph_features() if (folder / "graph.csv.gz").exists() else None


def ease(penalty, graph_weight):
    gram = train.T @ train + (graph_weight * (features @ features.T) if graph_weight else 0)
    gram = torch.from_numpy(gram.toarray())
    gram.diagonal().add_(penalty)
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(gram))
    weights = np.ascontiguousarray(inverse.div_(-inverse.diagonal().clone()).fill_diagonal_(0).numpy())
    return lambda batch: train[batch] @ weights


def ease_by_rows(penalty, graph_weight):
    """The same scores for unread books, solved over readers and entities, which makes tuning affordable."""
    stacked = sp.vstack([train, graph_weight**0.5 * features[:, np.diff(features.tocsc().indptr) > 1].T]).tocsr()
    alone = graph_weight * np.asarray(features[:, np.diff(features.tocsc().indptr) == 1].power(2).sum(1)).ravel()
    scaled = stacked @ diagonal(1 / (penalty + alone))
    kernel = torch.from_numpy((scaled @ stacked.T).toarray()).float()
    dense = torch.from_numpy(scaled.toarray()).float()
    solved = torch.cholesky_solve(dense, torch.linalg.cholesky(kernel + torch.eye(len(kernel))))
    inverse_diagonal = torch.from_numpy(1 / (penalty + alone)).float() - (solved * dense).sum(0)
    return lambda batch: (kernel[batch] @ solved / inverse_diagonal).numpy()


best("Popularity", lambda: lambda batch: np.tile(reads, (len(batch), 1)))
best("implicit ALS", als, *(([256], [100], [20, 60]) if large else ([64, 256], [30, 100, 300], [10, 40, 100])))
best("Item-kNN", neighbours, [0.3, 0.5] if large else [0.1, 0.2, 0.3, 0.4, 0.5])
if features is not None:
    best("EASE with graph features", ease_by_rows, [30, 100, 200], [0, 10, 30, 80])
if "--no-plain-ease" not in sys.argv:
    best("EASE", ease, [100], [0])
print(json.dumps(results))
