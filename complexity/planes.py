"""The two planes that the linear measures fit to a pair of classes, whose signs are 1 and -1."""

import warnings

import numpy as np
from scipy import sparse

from cbr.arrays import Floats
from cbr.similarity.scaling import centred
from complexity.subject import Undefined

_SPARSE_SHARE = 0.1  # A column of 0 and 1 with at most this share of ones is left sparse.
_MANY_SPARSE_COLUMNS = 30
_MOST_SMO_STEPS = 50_000
_MOST_NEWTON_STEPS = 100
_CONVERGED = 1e-8
_CENTRING, _TO_THE_BOUNDARY = 0.1, 0.99


def least_hinge_loss(values: Floats, signs: Floats) -> float:
    """Return the least mean hinge loss of any plane, found as the dual linear program."""
    from scipy.optimize import linprog

    is_sparse = np.isin(values, (0, 1)).all(axis=0) & (values.mean(axis=0) <= _SPARSE_SHARE)
    is_sparse &= is_sparse.sum() >= _MANY_SPARSE_COLUMNS
    # The optimum depends only on the span of the columns, and a basis is small and well scaled.
    dense = np.column_stack([centred(values[:, ~is_sparse]), np.ones(len(signs))])
    basis, sizes, _ = np.linalg.svd(dense, full_matrices=False)
    basis = basis[:, sizes > 1e-10 * sizes[0]]
    if basis.shape[1] == len(signs):  # Points in general position can be split in any way.
        return 0.0
    balance = sparse.csr_array(np.hstack([basis, values[:, is_sparse]]).T * signs)
    zeros = np.zeros(balance.shape[0])
    for method in ("highs-ipm", "highs") if is_sparse.any() else ("highs", "highs-ipm"):
        best = linprog(-np.ones(len(signs)), A_eq=balance, b_eq=zeros, bounds=(0, 1), method=method)
        if best.success:
            return max(0.0, -best.fun) / len(signs)
    raise Undefined(f"the linear program failed: {best.message}")


def svm_plane(values: Floats, signs: Floats) -> tuple[Floats, float]:
    """Return the normal and the intercept of the linear SVM with C = 1."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import SVC

    svm = SVC(kernel="precomputed", C=1, max_iter=_MOST_SMO_STEPS)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        svm.fit(values @ values.T, signs)
    if svm.fit_status_ == 0:
        return svm.dual_coef_[0] @ values[svm.support_], float(svm.intercept_[0])
    # Where classes overlap in many dimensions, libsvm would take millions of steps.
    if values.shape[1] <= len(values):
        return interior_point_svm(values, signs)
    directions, coordinates = np.linalg.qr(values.T)
    normal, intercept = interior_point_svm(coordinates.T, signs)
    return directions @ normal, intercept


def interior_point_svm(values: Floats, signs: Floats) -> tuple[Floats, float]:
    """As ``svm_plane``, by primal-dual Newton steps (Ferris & Munson 2002). O(n d²) a step."""
    signed = np.column_stack([values, np.ones(len(signs))]) * signs[:, None]
    penalty = np.append(np.ones(values.shape[1]), 0)  # The intercept is free.
    plane = np.zeros(len(penalty))
    # Each case's multiplier and its room below C, and the surplus and shortfall of its margin.
    positives = np.full((4, len(signs)), 0.5)
    multiplier, room, surplus, shortfall = positives
    for _ in range(_MOST_NEWTON_STEPS):
        gap = (multiplier @ surplus + room @ shortfall) / (2 * len(signs))
        if gap < _CONVERGED:
            return plane[:-1], float(plane[-1])
        aim = _CENTRING * gap
        weights = 1 / (surplus / multiplier + shortfall / room)
        residuals = 1 - signed @ plane + aim / multiplier - aim / room
        scaled = signed * np.sqrt(weights)[:, None]
        move = np.linalg.solve(
            np.diag(penalty) + scaled.T @ scaled,
            signed.T @ (weights * residuals + multiplier) - penalty * plane,
        )
        rise = weights * (residuals - signed @ move)
        surplus_change = (aim - surplus * rise) / multiplier - surplus
        shortfall_change = (aim + shortfall * rise) / room - shortfall
        changes = np.array([rise, -rise, surplus_change, shortfall_change])
        step = _TO_THE_BOUNDARY / max((-changes / positives).max(), _TO_THE_BOUNDARY)
        positives += step * changes
        plane += step * move
    raise Undefined("the SVM did not converge")
