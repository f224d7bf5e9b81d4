"""Learning a linear projection: discriminant analysis, then neighbourhood components analysis."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import eigh

from cbr.arrays import Floats, Ints, Singles
from cbr.similarity.descent import adam

_SHRINKAGE = 0.5  # Of the scatter within classes, towards a sphere.
_WITHIN_KEPT = 0.3  # So much of that scatter counts as worth keeping too.
_SPARE_DIMENSIONS = 32  # Beyond the C - 1 that tell C classes apart.
_MOST_DIMENSIONS, _MOST_COLUMNS = 256, 1024
_SLICES = 8  # A numeric target is cut into so many classes for the first step.
_NOISE = 0.05  # The chance that any case has, so that a wrong label pulls only so hard.
_LEAST_STORED, _STORED_OF_EACH_CLASS, _MOST_KEPT = 256, 5, 1500  # In one step.


@dataclass(frozen=True, kw_only=True)
class Descent:
    """The settings of the gradient descent."""

    steps: int
    queries: int  # In one step.
    rate: float  # Relative to the typical entry of the matrix.
    sharpness: float  # A neighbour's chance falls by e for each 1 / sharpness of squared distance.
    on_sphere: bool  # Whether projected points are scaled to length 1.


FOR_VECTORS = Descent(steps=100, queries=256, rate=0.05, sharpness=7.5, on_sphere=True)
FOR_ATTRIBUTES = Descent(steps=40, queries=96, rate=0.08, sharpness=4, on_sphere=False)


@dataclass(frozen=True, kw_only=True, eq=False)
class Examples:
    """Centred points with their solutions. A case is no neighbour of one in its own group."""

    points: Singles
    targets: Floats
    groups: Ints
    numeric: bool


def discriminant_matrix(examples: Examples, seed: int) -> Singles:
    """Return Fisher's directions, with the scatter within classes shrunk (Friedman 1989).

    Some directions of great variance are kept beside them, since a class may have several parts.
    A numeric target is sliced, as by Li (1991). It costs O(n d² + d³); wider points are first
    reduced to their principal components.
    """
    points, basis = examples.points, None
    if points.shape[1] > min(_MOST_COLUMNS, 2 * len(points)):
        from sklearn.utils.extmath import randomized_svd

        basis = randomized_svd(points, min(_MOST_DIMENSIONS, len(points)), random_state=seed)[2].T
        points = points @ basis
    solutions = pd.Series(examples.targets)
    slices = np.ceil(_SLICES * solutions.rank(pct=True)) if examples.numeric else solutions
    centres = pd.DataFrame(points).groupby(slices).transform("mean").to_numpy()
    between, within = (
        np.float64(each.T @ each) / len(points) for each in (centres, points - centres)
    )
    width = points.shape[1]
    sphere = np.eye(width) * (np.trace(within) / width + 1e-6 * np.trace(between) + 1e-30)
    shrunk = (1 - _SHRINKAGE) * within + _SHRINKAGE * sphere
    count = min(len(np.unique(slices)) - 1 + _SPARE_DIMENSIONS, width, _MOST_DIMENSIONS)
    directions = eigh(between + _WITHIN_KEPT * within, shrunk)[1][:, -count:]
    matrix = directions if basis is None else basis @ directions
    spread = np.sqrt(np.mean(np.sum((examples.points @ matrix) ** 2, axis=1)))
    return (matrix / (spread or 1)).astype(np.float32)


def nca_matrix(
    examples: Examples, start: Singles, descent: Descent, seed: int, kept: Ints | None = None
) -> Singles:
    """Improve a projection so that a neighbour drawn by its nearness has the right solution.

    This is Goldberger et al. (2004) with a matrix of low rank, by Adam on random batches, so its
    cost does not grow with the cases. With ``kept`` cases, only they are neighbours.
    """
    random, size = np.random.default_rng(seed), len(examples.points)
    classes = 1 if examples.numeric else len(np.unique(examples.targets))
    stored = np.arange(size) if kept is None else kept
    drawn = max(_LEAST_STORED, _STORED_OF_EACH_CLASS * classes) if kept is None else _MOST_KEPT
    steps = descent.steps if kept is None else descent.steps * 3 // 5
    rate = descent.rate * np.sqrt(np.mean(start**2)) * (1 if kept is None else 0.5)

    def slope_at(matrix: Singles) -> Singles:
        queries = random.integers(size, size=descent.queries)
        among = random.choice(stored, min(drawn, _MOST_KEPT, len(stored)), replace=False)
        return _slope(examples, matrix, queries, among, descent)

    return adam(start, slope_at, steps=steps, rate=rate)


def _slope(
    examples: Examples, matrix: Singles, queries: Ints, among: Ints, descent: Descent
) -> Singles:
    """Return the slope of the queries' loss by each entry of the matrix, up to a factor."""
    points = examples.points[np.append(queries, among)]
    projected = points @ matrix
    norms = np.linalg.norm(projected, axis=1, keepdims=True) + np.float32(1e-12)
    projected = projected / norms if descent.on_sphere else projected
    asked, stored = projected[: len(queries)], projected[len(queries) :]

    nearness = np.float32(descent.sharpness) * (2 * asked @ stored.T - np.sum(stored**2, axis=1))
    nearness[examples.groups[queries, None] == examples.groups[among]] = -1e9
    chances = np.exp(np.maximum(nearness - nearness.max(axis=1, keepdims=True), -30))
    chances /= chances.sum(axis=1, keepdims=True)
    truth, solutions = examples.targets[queries, None], examples.targets[among]
    answers = (solutions if examples.numeric else truth == solutions).astype(np.float32)
    means = np.sum(chances * answers, axis=1, keepdims=True)
    by_mean = means - truth if examples.numeric else -1 / (means + _NOISE)
    by_nearness = by_mean.astype(np.float32) * chances * (answers - means)

    by_stored = by_nearness.T @ asked - by_nearness.sum(axis=0)[:, None] * stored
    by_point = np.vstack([by_nearness @ stored, by_stored])
    if descent.on_sphere:
        along = np.sum(by_point * projected, axis=1, keepdims=True)
        by_point = (by_point - along * projected) / norms
    return points.T @ by_point
