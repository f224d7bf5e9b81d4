"""The queries that judge a kept set, and the distances from them."""

import numpy as np
import pytest
from sklearn.datasets import make_classification, make_friedman1
from sklearn.kernel_ridge import KernelRidge

import metacbr
from maintenance.search import distances, queries
from maintenance.search.distances import Distances
from maintenance.search.queries import Queries
from tests import plain


def by_kernel_ridge(cases, made):
    """Return what scikit-learn predicts for the made-up queries, from exact distances."""
    real, everyone = np.arange(len(cases)), np.arange(len(made))
    apart = made.distances._engine.distances(everyone, real)
    kernel, solutions = np.exp(-apart / apart[real].mean()), cases.solutions.as_vectors()
    mean = solutions.mean(axis=0)
    model = KernelRidge(alpha=queries._RIDGE, kernel="precomputed")
    return mean + model.fit(kernel[real], solutions - mean).predict(kernel[len(cases) :])


@pytest.mark.parametrize(("seed", "unit"), [(0, 1), (1, 1e-60), (2, 1e60)])
def test_made_up_numbers_are_those_of_kernel_ridge_regression(seed, unit):
    X, y = make_friedman1(80, 5, random_state=seed)
    cases = metacbr.CaseBase(X, unit * y, task="regression")
    made = Queries(cases, 2, np.random.default_rng(seed))
    assert len(made) == 240
    np.testing.assert_array_equal(made.solutions[:80, 0], cases.targets)
    np.testing.assert_allclose(made.solutions[80:], by_kernel_ridge(cases, made), atol=unit / 100)


@pytest.mark.parametrize("seed", range(3))
def test_made_up_classes_share_the_truth_by_their_squared_scores(seed):
    X, y = make_classification(90, 6, n_informative=4, n_classes=3, random_state=seed)
    cases = metacbr.CaseBase(X, y)
    made = Queries(cases, 1, np.random.default_rng(seed))
    shares = np.zeros((180, 3))
    np.put_along_axis(shares, made.solutions.astype(int), made.shares, axis=1)
    squares = by_kernel_ridge(cases, made).clip(0, 1) ** 2
    np.testing.assert_array_equal(shares[:90], np.eye(3)[cases.codes])
    np.testing.assert_allclose(shares[90:], squares / squares.sum(1, keepdims=True), atol=0.01)


def test_none_are_made_up_for_a_matrix_or_a_large_case_base(monkeypatch):
    X, y = make_classification(60, 4, random_state=0)
    by_matrix = metacbr.CaseBase(np.linalg.norm(X[:, None] - X, axis=2), y, "precomputed")
    assert len(Queries(by_matrix, 3, np.random.default_rng(0))) == 60
    monkeypatch.setattr(queries, "MOST_TAUGHT", 59)
    assert len(Queries(metacbr.CaseBase(X, y), 3, np.random.default_rng(0))) == 60


def on_a_grid():
    random = np.random.default_rng(0)
    return metacbr.CaseBase(random.integers(2, size=(400, 2)), random.integers(2, size=400))


def test_ties_go_to_the_lower_row_if_the_order_is_final(monkeypatch):
    monkeypatch.setattr(distances, "_IN_A_BLOCK", 5000)
    cases, everyone = on_a_grid(), np.arange(400)
    apart = Distances(cases, cases.neighbourhood)
    found = apart.nearest(everyone, everyone[::2], 5)[0]
    np.testing.assert_array_equal(found, apart.exactly_nearest(everyone, everyone[::2], 5)[0])


def test_each_query_settles_its_own_ties_if_the_order_is_not_final():
    cases, everyone = on_a_grid().replace(order_is_final=False), np.arange(400)
    found, apart = Distances(cases, cases.neighbourhood).nearest(everyone, everyone[::2], 5)
    assert np.all(cases.values[found] == cases.values[:, None]) and not apart.any()
    assert all(len({query, *row}) == 6 for query, row in enumerate(found))
    votes = np.bincount(found.ravel())[::2]  # Ten each, on average.
    assert np.mean(votes > 0) > 0.95 and votes.max() < 40


@pytest.mark.parametrize("kind", ["missing", "duplicates"])
def test_a_made_up_query_belongs_to_no_group(kind):
    cases = metacbr.CaseBase(*plain.awkward(kind, 60), groups=np.arange(60) // 20)
    made = Queries(cases, 1, np.random.default_rng(0))
    found, _ = made.distances.nearest(np.arange(120), np.arange(60), 60)
    assert list((found >= 0).sum(axis=1)) == [40] * 60 + [60] * 60
