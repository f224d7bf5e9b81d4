"""Slow, obvious twins of the engine, and awkward data to compare them on."""

from collections import Counter

import numpy as np
import pandas as pd

KINDS = ["continuous", "grid", "mixed", "missing", "duplicates", "one class", "blobs"]


def awkward(kind, size, seed=0):
    """Return a frame and labels with the named difficulty."""
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 1 if kind == "one class" else 3, size)
    X = pd.DataFrame(rng.normal(size=(size, 3)) + y[:, None] * (30 if kind == "blobs" else 1))
    X.columns = ["a", "b", "c"]
    if kind in ("grid", "duplicates"):
        X = (X * (2 if kind == "grid" else 0.5)).round()
    if kind in ("mixed", "missing"):
        X["b"] = X["b"].round()
        X["flat"] = 5.0
        X["colour"] = pd.Categorical(np.array(list("rgbk"))[(y + rng.integers(0, 2, size)) % 4])
    if kind == "missing":
        X = X.mask(rng.random(X.shape) < 0.15)
    return X, y


def distances(X, metric="heom", queries=None, y=None, weights=None):
    """Return the full matrix, from the definitions. Scaling comes from X alone."""
    Q = X if queries is None else queries
    weights = np.ones(X.shape[1]) if weights is None else weights
    total, present = np.zeros((len(Q), len(X))), np.zeros((len(Q), len(X)))
    for name, weight in zip(X, weights, strict=True):
        missing = Q[name].isna().to_numpy()[:, None] | X[name].isna().to_numpy()
        if not isinstance(X[name].dtype, pd.CategoricalDtype):
            span = 4 * X[name].std(ddof=0) if metric == "hvdm" else X[name].max() - X[name].min()
            gap = np.abs(Q[name].to_numpy()[:, None] - X[name].to_numpy())
            delta = gap / span if span > 0 else np.zeros(gap.shape)
        elif metric == "hvdm":
            shares = pd.crosstab(X[name].to_numpy(object), y, normalize="index")
            a, b = (shares.reindex(F[name].to_numpy(object)).fillna(0).to_numpy() for F in (Q, X))
            delta = np.linalg.norm(a[:, None] - b, axis=2)
        else:
            delta = 1.0 * (Q[name].to_numpy(object)[:, None] != X[name].to_numpy(object))
        delta = np.where(missing, 0 if metric == "gower" else 1, delta)
        total += weight * (delta**2 if metric in ("heom", "hvdm") else delta)
        present += weight * ~missing
    if metric == "gower":
        total = np.divide(total, present, out=np.ones(total.shape), where=present > 0)
    total = np.sqrt(total) if metric in ("heom", "hvdm") else total
    if queries is None:
        np.fill_diagonal(total, 0)
    return total


def neighbours(D, query, among, k):
    return sorted((c for c in among if c != query), key=lambda c: (D[query, c], c))[:k]


def vote(y, near):
    counts = Counter(y[c] for c in near)
    return next((y[c] for c in near if counts[y[c]] == max(counts.values())), None)


def correct(D, y, query, among, k):
    return vote(y, neighbours(D, query, among, k)) == y[query]


def radius(D, y, query, among):
    return min((D[query, c] for c in among if y[c] != y[query]), default=np.inf)


def local_set(D, y, query, among):
    reach = radius(D, y, query, among)
    return {c for c in among if c != query and D[query, c] < reach}


def kruskal(D):
    """Return the edges of the tree in which equal edges go to the lower rows."""
    low, high = np.triu_indices(len(D), 1)
    group, edges = np.arange(len(D)), set()
    for at in np.lexsort((high, low, D[low, high])):
        if group[low[at]] != group[high[at]]:
            group[group == group[high[at]]] = group[low[at]]
            edges.add((low[at], high[at]))
    return edges


def unit_words(texts):
    """Embed texts by their words, in place of a sentence model."""
    from sklearn.feature_extraction.text import HashingVectorizer

    return HashingVectorizer(n_features=256).transform(texts).toarray()
