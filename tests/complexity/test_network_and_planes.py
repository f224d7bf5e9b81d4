"""The network measures against their definitions, and the planes against plain solvers."""

from itertools import permutations

import numpy as np
import pytest
from scipy.optimize import linprog
from sklearn.svm import SVC

import metacbr
from complexity import network, planes
from tests import plain

KEYS = ["density", "clustering", "hubs"]


@pytest.mark.parametrize("kind", plain.KINDS)
def test_network_measures_match_their_definitions(kind):
    X, y = plain.awkward(kind, 40)
    D, joined = plain.distances(X), np.zeros((40, 40), dtype=bool)
    for q in range(40):
        for c in plain.neighbours(D, q, range(40), 6):
            joined[q, c] = joined[c, q] = y[q] == y[c]
    paths = [joined[a, b] for row in joined for a, b in permutations(np.flatnonzero(row), 2)]
    hubs = np.abs(np.linalg.eigh(joined * D)[1][:, -1])
    expected = [1 - joined.sum() / (40 * 39), 1 - np.mean(paths), 1 - hubs.mean() / hubs.max()]
    assert list(metacbr.describe(metacbr.CaseBase(X, y), KEYS)["value"]) == pytest.approx(expected)


def test_a_sampled_network_says_so(monkeypatch):
    monkeypatch.setattr(network, "MOST_CASES", 30)
    notes = metacbr.describe(metacbr.CaseBase(*plain.awkward("continuous", 90)), KEYS)["note"]
    assert notes.str.contains("sample of 30").all()


def many_categories():
    random = np.random.default_rng(0)
    columns = [np.eye(25)[random.integers(25, size=300)] for _ in range(2)]
    return np.hstack([random.normal(size=(300, 2)), *columns]), random.choice([-1.0, 1.0], 300)


def test_the_least_hinge_loss_of_many_categories():
    values, signs = many_categories()
    margins = np.column_stack([values, np.ones(300)]) * signs[:, None]
    best = linprog(
        np.append(np.zeros(53), np.ones(300) / 300),
        A_ub=-np.hstack([margins, np.eye(300)]),
        b_ub=-np.ones(300),
        bounds=[(None, None)] * 53 + [(0, None)] * 300,
    )
    assert planes.least_hinge_loss(values, signs) == pytest.approx(best.fun)


def test_the_interior_point_method_finds_the_plane_of_libsvm():
    values, signs = many_categories()
    svm = SVC(kernel="linear", tol=1e-7).fit(values, signs)
    normal, intercept = planes.interior_point_svm(values, signs)
    np.testing.assert_allclose([*normal, intercept], [*svm.coef_[0], *svm.intercept_], atol=1e-3)
