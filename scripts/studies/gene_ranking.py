"""Attribute selectors for the microarray study. Each scores range-scaled columns; high is good."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import xlogy
from sklearn.svm import SVC

from cbr.arrays import Floats, Ints

_BINS, _RELIEF_NEIGHBOURS = 5, 10


def _contingency(X: Floats, y: Ints) -> Floats:
    """Return counts by attribute, quantile bin and class."""
    edges = np.quantile(X, np.arange(1, _BINS) / _BINS, axis=0)
    bins, classes = (edges[:, None] < X).sum(axis=0), np.unique(y, return_inverse=True)[1]
    shape = X.shape[1], _BINS, classes.max() + 1
    cells = np.ravel_multi_index((np.arange(X.shape[1]), bins, classes[:, None]), shape)
    return np.bincount(cells.ravel(), minlength=np.prod(shape)).reshape(shape) / len(y)


def information_gain(X: Floats, y: Ints) -> Floats:
    """The class entropy that knowing the bin removes, up to a constant."""
    joint = _contingency(X, y)
    bins = joint.sum(axis=2)
    return xlogy(joint, joint).sum(axis=(1, 2)) - xlogy(bins, bins).sum(axis=1)


def gini(X: Floats, y: Ints) -> Floats:
    """The Gini impurity that knowing the bin removes, up to a constant."""
    joint = _contingency(X, y)
    return ((joint**2).sum(axis=2) / np.maximum(joint.sum(axis=2), 1e-12)).sum(axis=1)


def chi_square(X: Floats, y: Ints) -> Floats:
    """Pearson's statistic for the bins against the classes, over n."""
    joint = _contingency(X, y)
    expected = joint.sum(axis=2, keepdims=True) * joint.sum(axis=1, keepdims=True)
    return ((joint - expected) ** 2 / np.maximum(expected, 1e-12)).sum(axis=(1, 2))


def relief(X: Floats, y: Ints) -> Floats:
    """ReliefF (Kononenko 1994): how much more a case differs from near misses than near hits."""
    scores, shares = np.zeros(X.shape[1]), np.bincount(y) / len(y)
    for case, order in enumerate(np.argsort(cdist(X, X, "cityblock"), axis=1, kind="stable")):
        for label in np.flatnonzero(shares):
            near = order[(y[order] == label) & (order != case)][:_RELIEF_NEIGHBOURS]
            weight = -1 if label == y[case] else shares[label] / (1 - shares[y[case]])
            scores += weight * np.abs(X[near] - X[case]).sum(axis=0) / max(len(near), 1)
    return scores


def svm_rfe(X: Floats, y: Ints) -> Floats:
    """The round in which a linear SVM drops each attribute, halving them (Guyon et al. 2002)."""
    rounds, left = np.zeros(X.shape[1]), np.arange(X.shape[1])
    while len(left) > 1:
        weights = (SVC(kernel="linear").fit(X[:, left], y).coef_ ** 2).sum(axis=0)
        staying = len(left) // 2 if len(left) > 40 else len(left) - 1
        left = left[np.argsort(-weights, kind="stable")[:staying]]
        rounds[left] += 1
    return rounds
