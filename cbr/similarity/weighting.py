"""Learning a weight for each attribute."""

from typing import NamedTuple

import numpy as np

from cbr.arrays import Floats, Ints, Singles
from cbr.cases.casebase import CaseBase
from cbr.runtime.threads import approximate_kernel
from cbr.search.kernels import CAP, IF_MISSING, ROOT_OF_SQUARES
from cbr.similarity.attributes import Unweighted
from cbr.similarity.descent import adam

_MOST_CASES = 5000
_TREES, _ATTRIBUTES_OFFERED, _LEAF = 30, 0.3, 3
_STEPS, _STEPS_WITH_KEPT, _RATE = 80, 40, 0.1
_QUERIES, _STORED, _MOST_KEPT = 48, 192, 1000  # In one step.
_SHARPNESS = 2.0  # At the start, in standard deviations of the distances.
_PENALTY = 0.7  # In cases' worth of evidence.
_NOISE = np.float32(0.05)  # The chance that any case has, so that a wrong label pulls only so hard.
_NEGLIGIBLE = 0.01  # Of the largest attribute's share of the distance.
_OUT_OF_REACH = 12  # A case this much farther than the nearest has no chance.


def forest_weights(cases: CaseBase, plain: Unweighted, seed: int) -> Floats:
    """Weigh each attribute by its importance in a small forest of extremely randomised trees."""
    from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

    if 2 * len(cases.classes) > min(len(cases), _MOST_CASES):  # Too few of each to learn from.
        return np.ones(len(cases.weights))
    kind = ExtraTreesRegressor if cases.solutions.is_averaged else ExtraTreesClassifier
    points = np.nan_to_num(plain.scaled(cases.first_values(_MOST_CASES)))
    points *= cases.weights[plain.owners] > 0
    forest = kind(
        _TREES, max_features=_ATTRIBUTES_OFFERED, min_samples_leaf=_LEAF, random_state=seed
    )
    forest.fit(points - points.mean(axis=0), cases.targets[:_MOST_CASES])
    importances = np.bincount(plain.owners, forest.feature_importances_)
    typical = _typical_terms(cases, plain)
    return _without_negligible(importances / np.sqrt(np.maximum(typical, 1e-3)), typical)


class _Problem(NamedTuple):
    points: Singles
    targets: Singles
    groups: Ints  # A case cannot be drawn by one with the same number.
    caps: Singles
    if_missing: Singles
    numeric: bool
    squared: bool


def nca_weights(
    cases: CaseBase,
    plain: Unweighted,
    seed: int,
    kept: Ints | None = None,
    start: Floats | None = None,
) -> Floats:
    """Weigh the attributes so that a neighbour drawn by its nearness has the right solution.

    This is neighbourhood components analysis (Goldberger et al. 2004) with a diagonal matrix, and
    the penalty of Yang, Wang & Zuo (2012), which takes useless weights to 0. For numeric targets it
    minimises the error of kernel regression (Weinberger & Tesauro 2007). Each step of Adam takes a
    few queries and stored cases at random, so the cost is O(d), whatever the number of cases.
    With ``kept`` cases, only they are neighbours, and the weights go on from ``start``.
    """
    random, owners = np.random.default_rng(seed), plain.owners
    rows = np.arange(min(len(cases), _MOST_CASES))
    rows = rows if kept is None else np.union1d(rows, kept)
    stored = np.arange(len(rows)) if kept is None else np.searchsorted(rows, kept)
    steps, drawn = (_STEPS, _STORED) if kept is None else (_STEPS_WITH_KEPT, _MOST_KEPT)
    problem, typical = _problem(cases, plain, rows), _typical_terms(cases, plain)

    # Each attribute's weight is its unit times the square of a root, which starts at 1.
    units = (typical > 0) / np.sqrt(np.maximum(typical, 1e-9))
    roots = np.ones(len(units))
    if start is not None and start @ typical > 0:
        roots = np.sqrt(start / np.maximum(units, 1e-9) * (units @ typical) / (start @ typical))
    units *= _SHARPNESS / max(float(np.linalg.norm(units * typical)), 1e-9)

    def slope_at(roots: Floats) -> Floats:
        queries = random.integers(len(rows), size=_QUERIES)
        among = stored[random.permutation(len(stored))[:drawn]]
        by_column = _slopes(problem, queries, among, (units * roots**2)[owners])
        by_weight = np.bincount(owners, by_column) + _PENALTY / len(rows) * typical
        return 2 * roots * units * by_weight

    roots = adam(roots, slope_at, steps=steps, rate=_RATE, floor=0.0)
    return _without_negligible(units * roots**2, typical)


def _without_negligible(weights: Floats, typical: Floats) -> Floats:
    shares = weights * typical
    weights[shares < _NEGLIGIBLE * shares.max()] = 0
    return weights / weights.max() if weights.any() else np.ones(len(weights))


def _typical_terms(cases: CaseBase, plain: Unweighted) -> Floats:
    return np.where(cases.weights > 0, np.bincount(plain.owners, plain.typical_terms(cases)), 0.0)


def _problem(cases: CaseBase, plain: Unweighted, rows: Ints) -> _Problem:
    points, squared = plain.scaled(cases.values[rows]), plain.metric.form == ROOT_OF_SQUARES
    caps, if_missing = (plain.metric.rule[[CAP, IF_MISSING]] ** (2 if squared else 1)).astype(
        np.float32
    )
    return _Problem(
        points=(points - np.nan_to_num(np.fmin.reduce(points, axis=0))).astype(np.float32),
        targets=cases.solutions.subset(rows).standardised().astype(np.float32),
        groups=rows if cases.group_codes is None else cases.group_codes[rows],
        caps=caps,
        if_missing=if_missing,
        numeric=cases.solutions.is_averaged,
        squared=squared,
    )


def _slopes(problem: _Problem, queries: Ints, among: Ints, weights: Floats) -> Singles:
    """Return the slope of the queries' mean loss by each column's weight."""
    columns = np.ascontiguousarray(problem.points[among].T)
    terms, scratch = np.empty_like(columns), np.empty((2, len(among)), np.float32)
    slopes, singles = np.zeros(len(columns), np.float32), weights.astype(np.float32)
    _add_slopes(problem, columns, queries, among, singles, terms, scratch[0], scratch[1], slopes)
    return slopes / np.float32(len(queries))


@approximate_kernel
def _add_slopes(
    problem: _Problem,
    columns: Singles,
    queries: Ints,
    among: Ints,
    weights: Singles,
    terms: Singles,
    distances: Singles,
    chances: Singles,
    slopes: Singles,
) -> None:
    width, count = columns.shape
    targets, numeric, squared = problem.targets, problem.numeric, problem.squared
    for query in queries:
        for j in range(count):
            distances[j] = 1e9 if problem.groups[among[j]] == problem.groups[query] else 0
        for column in range(width):
            value, weight = problem.points[query, column], weights[column]
            cap, if_missing = problem.caps[column], problem.if_missing[column]
            for j in range(count):
                apart = columns[column, j] - value
                term = apart * apart if squared else abs(apart)
                term = cap if term > cap else term
                term = term if term == term else if_missing
                terms[column, j] = term
                distances[j] += weight * term
        nearest = np.float32(np.inf)
        for j in range(count):
            nearest = min(nearest, distances[j])
        total = mean = np.float32(0)
        for j in range(count):
            excess = distances[j] - nearest
            chances[j] = np.exp(-excess) if excess < _OUT_OF_REACH else 0
            answer = targets[among[j]]
            total += chances[j]
            mean += chances[j] * (answer if numeric else np.float32(answer == targets[query]))
        mean /= total
        by_mean = 2 * (mean - targets[query]) if numeric else -1 / (mean + _NOISE)
        for j in range(count):
            answer = targets[among[j]]
            answer = answer if numeric else np.float32(answer == targets[query])
            chances[j] *= by_mean * (mean - answer) / total
        for column in range(width):
            slope = np.float32(0)
            for j in range(count):
                slope += chances[j] * terms[column, j]
            slopes[column] += slope
