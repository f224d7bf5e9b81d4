"""A user's own similarity or distance, as a matrix or as a Python function."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from cbr.arrays import Floats, Ints, Mask, mask_of
from cbr.cases.frames import is_polars
from cbr.errors import InputError, unknown
from cbr.limits import MOST_CASES_FOR_A_FUNCTION
from cbr.search.matrix import nearest_in_rows
from cbr.similarity.metrics import METRICS


class KeptMatrix(np.ndarray):
    """The distances among the cases that a sampler kept, which know the columns that they had.

    A pipeline passes over its samplers when it predicts, so its queries still have every column.
    """

    columns: Mask | None = None


def kept_matrix(matrix: Any, kept: Ints) -> Any:
    """Return the part of a square matrix that is among the kept cases."""
    if isinstance(matrix, pd.DataFrame):
        return matrix.iloc[kept, kept]
    part = np.asarray(matrix)[np.ix_(kept, kept)].view(KeptMatrix)
    before = matrix.columns if isinstance(matrix, KeptMatrix) else None
    before = np.ones(len(matrix), dtype=bool) if before is None else before
    part.columns = mask_of(np.flatnonzero(before)[kept], len(before))
    return part


@dataclass(frozen=True)
class UserMetric:
    """All the distances among the input's cases, which of them are stored, and how to ask more."""

    matrix: Floats  # query, stored
    rows: Ints
    is_similarity: bool
    function: Callable[..., Any] | None = None
    cases: Sequence[Any] = ()
    columns: Mask | None = None  # As in ``KeptMatrix``.

    @property
    def name(self) -> str:
        """What a result records as its metric."""
        return "precomputed" if self.function is None else "function"

    @classmethod
    def of_matrix(cls, matrix: Any, is_similarity: bool) -> "UserMetric":
        """Take a square matrix whose rows are queries and whose columns are stored cases."""
        values = _as_matrix(matrix)
        if values.shape[0] != values.shape[1]:
            raise InputError(f"A precomputed matrix must be square, not of shape {values.shape}.")
        columns = matrix.columns if isinstance(matrix, KeptMatrix) else None
        rows = np.arange(len(values))
        return cls(_among_cases(values, is_similarity), rows, is_similarity, columns=columns)

    @classmethod
    def of_function(cls, function: Callable[..., Any], X: Any, is_similarity: bool) -> "UserMetric":
        """Call the function once for every ordered pair of cases, and keep the answers."""
        cases = _objects(X)
        if len(cases) > MOST_CASES_FOR_A_FUNCTION:
            raise InputError(
                f"A Python function can compare at most {MOST_CASES_FOR_A_FUNCTION:,} cases, "
                f"and there are {len(cases):,}. Use a built-in metric, or a sample."
            )
        values = values_of(function, cases, cases)
        rows = np.arange(len(values))
        return cls(_among_cases(values, is_similarity), rows, is_similarity, function, cases)

    def take(self, positions: Ints) -> "UserMetric":
        """Return the metric of those cases, in that order."""
        return replace(self, rows=self.rows[positions])

    def detached(self) -> "UserMetric":
        """Return the metric of the stored cases alone. A matrix's queries still refer to all."""
        if self.function is None:
            return self
        cases, rows = [self.cases[row] for row in self.rows], np.arange(len(self.rows))
        return replace(self, matrix=self.among_cases(), rows=rows, cases=cases)

    def among_cases(self) -> Floats:
        """Return the distances among the stored cases."""
        return self.matrix[np.ix_(self.rows, self.rows)]

    def as_queries(self) -> Floats:
        """Return the distances from the stored cases to each of the input's."""
        return self.matrix[self.rows]

    def from_queries(self, queries: Any) -> Floats:
        """As ``as_queries``, for new cases or, with no function, for rows of a matrix.

        Only the stored cases are measured. A matrix has a column for each of those, or for each of
        the input's.
        """
        if self.function is not None:
            values = values_of(
                self.function, [self.cases[row] for row in self.rows], _objects(queries)
            )
        else:
            values = _as_matrix(queries)
            if self.columns is not None and values.shape[1] == len(self.columns):
                values = values[:, self.columns]
            if values.shape[1] == len(self.matrix):
                values = values[:, self.rows]
            elif values.shape[1] != len(self.rows):
                raise InputError(f"Give each query one value per stored case: {len(self.matrix)}.")
        distances = np.full((len(values), len(self.matrix)), np.inf)
        distances[:, self.rows] = _as_distances(values, self.is_similarity)
        return distances

    def nearest(self, queries: Floats, k: int) -> tuple[Ints, Floats]:
        """Return the k nearest stored cases and their distances, given those to all the input's."""
        return nearest_in_rows(queries[:, self.rows], k)


def user_metric_of(X: Any, metric: Any, similarity: Any, size: int) -> UserMetric | None:
    """Return the user's metric for ``size`` cases, or None if they named a built-in one."""
    if similarity is not None:
        if not isinstance(metric, str) or metric not in ("heom", "precomputed"):
            raise InputError("Give either metric or similarity, not both.")
        if callable(similarity):
            user = UserMetric.of_function(similarity, X, is_similarity=True)
        else:
            user = UserMetric.of_matrix(similarity, is_similarity=True)
    elif callable(metric):
        user = UserMetric.of_function(metric, X, is_similarity=False)
    elif isinstance(metric, str) and metric in METRICS:
        return None
    elif isinstance(metric, str) and metric == "precomputed":
        user = UserMetric.of_matrix(X, is_similarity=False)
    else:
        name = metric if isinstance(metric, str) else type(metric).__name__
        raise unknown("metric", name, [*METRICS, "precomputed"])
    if len(user.rows) != size:
        raise InputError(f"There are {size} labels for {len(user.rows)} cases.")
    return user


def _as_matrix(matrix: Any) -> Floats:
    try:
        values = np.array(matrix, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"A precomputed matrix must be dense and numeric: {error}.") from error
    if values.ndim != 2:
        raise InputError(f"A precomputed matrix must have two dimensions, not {values.ndim}.")
    return values


def _objects(X: Any) -> list[Any]:
    """Return the cases as the user's function gets them: a frame's are Series."""
    if is_polars(X) and hasattr(X, "iter_rows"):  # A null stays None, as CBRkit expects.
        return [pd.Series(row, dtype=object) for row in X.iter_rows(named=True)]
    if isinstance(X, pd.DataFrame):
        return [row for _, row in X.iterrows()]
    return list(X.values() if isinstance(X, Mapping) else X)


def _for_one_query(function: Callable[..., Any]) -> Callable[[Sequence[Any], Any], Any]:
    """Return the user's function as one of all the stored cases and a query."""
    try:
        signature = inspect.signature(function)
        signature.bind(None, None)
        if "x_map" in signature.parameters:  # CBRkit 0.14 maps a whole case base to similarities.
            return lambda stored, query: map(
                function(dict(enumerate(stored)), query).get, range(len(stored))
            )
    except TypeError:
        return lambda stored, query: function([(case, query) for case in stored])
    except ValueError:  # Some functions written in C have no signature.
        pass
    return lambda stored, query: [function(case, query) for case in stored]


def values_of(
    function: Callable[..., Any], stored: Sequence[Any], queries: Sequence[Any]
) -> Floats:
    """Return a user's function of each query and case. It may have any of CBRkit's forms."""
    compare, values = _for_one_query(function), np.empty((len(queries), len(stored)))
    for row, query in enumerate(queries):
        answers = compare(stored, query)
        try:
            # CBRkit wraps a similarity in an object whose ``value`` is the number.
            numbers = [float(getattr(answer, "value", answer)) for answer in answers]
            values[row] = np.reshape(numbers, len(stored))
        except (TypeError, ValueError) as error:
            raise InputError(f"The function must give one number per pair: {error}.") from error
    return values


def _as_distances(values: Floats, is_similarity: bool) -> Floats:
    distances = 1 - values if is_similarity else values
    wrong = ~np.isfinite(distances) | (distances < -1e-6)
    if wrong.any():
        query, stored = np.argwhere(wrong)[0]
        kind, rule = ("similarity", "at most 1") if is_similarity else ("distance", "at least 0")
        raise InputError(
            f"The {kind} of stored case {stored} to query {query} is {values[query, stored]}. "
            f"A {kind} must be finite and {rule}."
        )
    return np.maximum(distances, 0, out=distances)


def _among_cases(values: Floats, is_similarity: bool) -> Floats:
    own = values.diagonal().copy()
    np.fill_diagonal(values, float(is_similarity))
    distances = _as_distances(values, is_similarity)
    own = 1 - own if is_similarity else own
    # Cases that are all farthest from themselves mean that the function is the other kind.
    if (
        len(own) > 2
        and np.all(own >= distances.max(axis=1))
        and own.sum() > distances.mean(1).sum()
    ):
        others = distances[~np.eye(len(own), dtype=bool)]
        if np.ptp(others) > 0:
            given, meant = ("similarity", "metric") if is_similarity else ("metric", "similarity")
            raise InputError(
                f"By this {given}, every case is farthest from itself. Pass it as {meant}=: "
                "metric= takes a distance, and similarity= a similarity."
            )
    return distances
